"""Helpers for runs that push to a host."""

import pytest

from tests.support.loops import (
    NO_SANDBOX,
    Project,
)

SHORT_CLAIMS = f'{NO_SANDBOX}[push]\nclaim_expires = "1s"\n'
SHARED = {"push": True, "branch": "main"}


@pytest.fixture
def host(tmp_path):
    return Project.init(tmp_path / "host.git", "--bare")


def pushed_to(host, path, **options):
    project = Project.create(path, **options)
    project.git("remote", "add", "origin", host.path)
    project.git("push", "-q", "origin", "main")
    return project


@pytest.fixture
def project(tmp_path, host):
    return pushed_to(host, tmp_path / "work")


def once(step, action):
    """Acts when the loop first reaches a step."""
    pending = [action]
    return lambda event: event.get("step") == step and pending and pending.pop()()
