"""A run works on the tag that the user's checkout has, or says why it cannot."""

import json

import pytest

from tests.support.loops import DECIDE, HONEST, Project
from tests.support.task_lists import loaded

LIST, STATE = ".taskmaster/tasks/tasks.json", ".taskmaster/state.json"
FINISHED = [{"id": 1, "title": "Set up", "status": "done"}]


def tags(master):
    cart = [{"id": n, "title": f"Part {n}", "status": "pending"} for n in (1, 2)]
    return json.dumps({"master": {"tasks": master}, "cart": {"tasks": cart}})


def on(tag):
    return {STATE: json.dumps({"currentTag": tag})}


def project_with(folder, files):
    return Project.create(folder / "app", files={"tasks.md": None, LIST: tags(FINISHED), **files})


@pytest.mark.parametrize(
    ("master", "state", "tag"),
    [([], {}, "master"), ([], on("master"), "master"), (FINISHED, on("gone"), "gone")],
)
def test_a_current_tag_with_no_tasks_is_a_question(tmp_path, master, state, tag):
    tasks = loaded(tmp_path, {LIST: tags(master), **state})
    assert [task.state for task in tasks.left] == ["blocked", "blocked"]
    assert f"{tag!r}, has no tasks" in tasks.left[0].question


def test_nights_follow_a_state_that_git_ignores(tmp_path):
    project = project_with(tmp_path, {".gitignore": f"{STATE}\n"})
    project.write(on("cart"))
    asks_once = f"case $GITAUDIT_TASK in cart-1) {HONEST};; *) {DECIDE};; esac"
    project.loop(asks_once, worktree=True, code=3)
    assert project.story("gitaudit/main") == ["cart-1 done", "cart-2 decide"]
    assert [task["state"] for task in project.json("tasks")["tasks"]] == ["done", "done", "open"]
    project.write({STATE: None})
    assert "1 optional left aside" in project.loop(worktree=True)[-1]["message"]


@pytest.mark.parametrize("committed", [{}, on("master")])
def test_a_night_refuses_a_tag_that_it_would_not_see(tmp_path, committed):
    project = project_with(tmp_path, committed)
    project.write(on("cart"))
    said = project.gitaudit("run", "--worktree", "--command", HONEST, code=64).stderr
    assert "tag cart, and this run would work on master" in said
