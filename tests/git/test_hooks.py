"""Hooks that git's config names, which newer git runs whatever `core.hooksPath` says."""

import os

import pytest

from gitaudit.git.hooks import no_hook_settings
from tests.support.hooked import write_script
from tests.support.loops import HONEST, Project
from tests.support.tools import CONDA_BIN

EVENTS = "reference-transaction post-index-change post-checkout post-merge pre-push pre-commit"


def test_each_named_hook_is_switched_off(clone):
    clone.git("config", "hook.My.lint's.event", "pre-push")
    repo = clone.open()
    assert repo.with_settings(no_hook_settings(repo)).setting("hook.My.lint's.enabled") == "false"


@pytest.mark.real
def test_neither_a_run_nor_commit_runs_one(tmp_path, host, monkeypatch):
    monkeypatch.setenv("PATH", str(CONDA_BIN), prepend=os.pathsep)
    project = Project.create(tmp_path / "work", 3)
    project.git("remote", "add", "origin", host.path)
    ran = tmp_path / "ran"
    project.git("config", "hook.lint.command", write_script(tmp_path / "lint", f"touch {ran}"))
    for event in EVENTS.split():
        project.git("config", "--add", "hook.lint.event", event)
    project.git("branch", "proof")
    ran.unlink()
    project.loop(HONEST, "T-1", worktree=True, push=True)
    project.loop(HONEST, "T-2", branch="night", push=True)
    project.write({"code": ""})
    project.gitaudit("commit", "T-3")
    assert not ran.exists()
