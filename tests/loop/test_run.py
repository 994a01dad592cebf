"""The main path of `gitaudit run`, and what it makes sure of first."""

import re

import pytest

from gitaudit.record import Checks, Cost, Stop
from tests.support.loops import Project, checklist
from tests.support.scripted_agent import command_line


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


def test_each_task_lands_in_one_signed_commit_with_its_tick_and_entry(tmp_path):
    project = Project.create(tmp_path / "work", loop="", kind="openpgp")
    project.gitaudit("install-hooks")
    arguments = ("--agent", "claude", "--command", command_line(claude=True), "--check", "true")
    output = project.gitaudit("run", *arguments).stdout
    first, second = project.records()
    assert project.git("log", "-2", "--format=%s").split("\n") == ["T-2: Task 2", "T-1: Task 1"]
    assert project.changed() == ["log.md", "tasks.md", f"work/T-2/{second.run}-2"]
    assert project.read("tasks.md") == checklist(2).replace("[ ]", "[x]")
    assert (first.stop, second.stop) == (None, Stop("complete", 0))
    assert (first.checks, first.source, first.model) == (Checks(1, 1), "tasks.md", "scripted")
    assert isinstance(first.cost, Cost)
    assert "- **Actions**: wrote a file (scripted)" in project.read("log.md")
    assert project.git("log", "-1", "--format=%GF") == project.team.agent.fingerprint
    assert re.search(
        r"on main · sandbox: bubblewrap.*Caps: iterations 50.*T-1  Task 1", output, re.S
    )
    project.assert_sound()
