"""--branch and --worktree."""

import pytest

from gitaudit.util.errors import GitauditError
from tests.support.loops import (
    HONEST,
    Project,
    checklist,
    notices,
)
from tests.support.shared_branch import once

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


def test_branch_makes_the_branch_or_goes_on_with_it(project):
    project.loop(HONEST, "T-1", branch="night")
    project.git("switch", "main")
    project.loop(branch="night")
    assert (project.story("main"), project.story("night")) == ([], ["T-1 done", "T-2 done"])


def test_worktree_leaves_the_checkout_alone_and_a_second_run_goes_on_there(tmp_path):
    project = Project.create(tmp_path / "work", loop="")
    project.write({"mine": "draft\n", "tasks.md": checklist(3)})
    before = project.git("status", "--porcelain", "--branch")
    project.loop(worktree=True, iterations=1, code=1)
    project.loop(worktree=True)
    assert project.story("gitaudit/main") == ["T-1 done", "T-2 done", "T-3 done"]
    assert (project.head, project.git("status", "--porcelain", "-b")) == (project.start, before)
    assert project.violations("gitaudit/main") == []


def test_worktree_follows_the_checkout_once_its_work_is_merged(project):
    project.loop(worktree=True)
    project.git("merge", "gitaudit/main")
    project.append("tasks.md", "- [ ] T-3: More\n")
    project.commit()
    project.loop(worktree=True)
    assert project.story("gitaudit/main")[-1] == "T-3 done"


def test_runs_with_tasks_of_their_own_work_side_by_side(project):
    def start_another():
        with pytest.raises(GitauditError, match="already working"):
            project.loop(worktree=True)
        project.loop(HONEST, "T-2", worktree=True)

    project.loop(HONEST, "T-1", worktree=True, on_event=once("Thinking", start_another))
    assert project.story("gitaudit/main") == ["T-1 done"]
    assert project.story("gitaudit/main-2") == ["T-2 done"]


def test_making_a_worktree_runs_no_hook(project, tmp_path):
    project.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (project.path / ".git/hooks/post-checkout").chmod(0o755)
    project.loop(HONEST, "T-1", worktree=True)
    assert not (tmp_path / "ran").exists()


def test_a_run_in_a_work_tree_says_when_the_checkouts_list_is_another(project):
    project.append("tasks.md", "- [ ] T-3: Task 3\n")
    assert "has not committed tasks.md" in notices(project.loop(worktree=True))
    project.append("tasks.md", "- [ ] T-4: Task 4\n")
    project.loop(worktree=True)
    assert project.story("gitaudit/main") == [f"T-{number} done" for number in (1, 2, 3, 4)]
    project.append("tasks.md", "- [ ] T-5: Task 5\n")
    project.git("branch", "other", "gitaudit/main")
    assert "does not see T-5, which" in notices(project.loop(worktree=True, branch="other"))
    project.git("stash", "--include-untracked")
    project.git("merge", "gitaudit/main")
    assert "checkout" not in notices(project.loop(worktree=True))
