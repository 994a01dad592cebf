"""A host, a project that is pushed to it, and someone else's clone. For runs that push."""

import pytest

from tests.support.loops import Project
from tests.support.shared_branch import pushed_to


@pytest.fixture
def host(tmp_path):
    return Project.init(tmp_path / "host.git", "--bare")


@pytest.fixture
def project(tmp_path, host):
    return pushed_to(host, tmp_path / "work")


@pytest.fixture
def teammate(tmp_path, project, host):
    clone = Project(host.clone_to(tmp_path / "teammate").path)
    project.team.developer.configure(clone)
    return clone
