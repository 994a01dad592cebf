"""A run in a repository that uses Git LFS."""

import pytest

from tests.support.loops import DONE, Project, notices

ADD = "echo large > new.bin"


@pytest.fixture
def project(tmp_path, host):
    project = Project.create(tmp_path / "work", 1, "")
    project.git("lfs", "install", "--skip-repo")
    project.git("lfs", "track", "*.bin")
    project.commit({"old.bin": "old\n"})
    project.git("remote", "add", "origin", host.path.as_uri())
    project.git("push", "origin", "main")
    return project


@pytest.mark.parametrize("branch", [None, "main"], ids=["own branch", "shared branch"])
def test_what_is_pushed_can_be_cloned_and_no_hook_runs(project, host, tmp_path, branch):
    project.write({".git/hooks/pre-push": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    project.loop(f"{ADD}; {DONE}", push=True, branch=branch)
    pushed = branch or f"gitaudit/{project.records()[0].run}"
    assert host.clone_to(tmp_path / "clone", "--branch", pushed).read("new.bin") == "large\n"
    assert not (tmp_path / "ran").exists()
    project.assert_sound()


def test_kept_work_is_uploaded_too(project, host, tmp_path):
    options = ("--command", ADD, "--iterations", "1", "--push", "--push-kept")
    project.gitaudit("run", *options, code=1)
    clone = host.clone_to(tmp_path / "clone")
    clone.git("fetch", "origin", project.records()[0].attempt_ref)
    clone.git("checkout", "FETCH_HEAD")
    assert clone.read("new.bin") == "large\n"


def test_a_commit_whose_objects_cannot_be_uploaded_is_not_pushed(project, host):
    (host.path / "lfs").rename(host.path / "moved")
    host.write({"lfs": "in the way"})
    events = project.loop(f"{ADD}; {DONE}", push=True, code=64)
    assert "Git LFS could not upload" in notices(events)
    assert host.git("branch", "--format=%(refname:short)") == "main"


def test_an_agent_cannot_choose_where_the_objects_go(project, tmp_path):
    other = Project.init(tmp_path / "other.git", "--bare")
    redirect = f"git config --file .lfsconfig lfs.url {other.path.as_uri()}"
    events = project.loop(f"{redirect}; {ADD}; {DONE}", push=True, code=64)
    assert ".lfsconfig changed" in notices(events)
    assert not (other.path / "lfs").exists()


def test_git_status_works_in_the_sandbox_and_the_real_objects_stay_safe(project):
    look = "echo new > old.bin; git diff --stat > /dev/null && git status -s old.bin > seen"
    project.loop(f"{look}; rm -rf .git/lfs/objects; {DONE}", checks=("touch old.bin; git status",))
    assert project.read("seen") == " M old.bin\n"
    assert project.git("cat-file", "--filters", "HEAD~1:old.bin") == "old"
    assert project.git("lfs", "fsck") == "Git LFS fsck OK"
