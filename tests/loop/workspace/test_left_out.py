"""`gitaudit commit` calls no task done whose work its commit would lack."""

import time

import pytest

from tests.support.loops import NO_SANDBOX, Project
from tests.support.repos import Clone


@pytest.fixture
def project(tmp_path):
    library = Clone.init(tmp_path / "library")
    library.commit({"code": ""})
    loop = f'checks = ["git clean -qfdX"]\n{NO_SANDBOX}'
    files = {"skipped": "", "assumed": "", ".gitignore": ".env\n"}
    project = Project.create(tmp_path / "work", loop=loop, files=files)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    project.commit()
    project.git("update-index", "--skip-worktree", "skipped")
    project.git("update-index", "--assume-unchanged", "assumed")
    return project


@pytest.mark.parametrize("path", ["skipped", "assumed", "lib/code"])
def test_a_new_edit_is_refused_until_it_is_named(project, path):
    project.write({path: "edit\n", "work": ""})
    assert f"the commit lacks: {path}" in project.gitaudit("commit", "T-1", code=1).stderr
    project.gitaudit("commit", "T-1", "--leave-out", path)
    assert f"does not hold: {path}." in project.read("log.md")
    assert project.read(path) == "edit\n"


def test_an_edit_from_before_the_last_commit_is_the_users(project):
    project.write({"skipped": "edit\n"})
    project.commit({"later": ""}, env={"GIT_COMMITTER_DATE": f"{int(time.time()) + 2} +0000"})
    project.write({"work": ""})
    project.gitaudit("commit", "T-1")
    assert "does not hold: skipped." in project.read("log.md")


def test_what_a_check_deletes_is_put_back(project):
    project.write({".env": "mine\n", "work": ""})
    project.gitaudit("commit", "T-1")
    assert project.read(".env") == "mine\n"
    assert "Put back" in project.read("log.md")


def test_a_file_that_is_too_large_is_refused_and_stays(project):
    project.run("truncate", "-s", "50000001", "dump")
    assert "too large to commit" in project.gitaudit("commit", "T-1", code=1).stderr
    assert (project.path / "dump").exists()
