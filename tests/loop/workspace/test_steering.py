"""Steering reaches the next iteration once, and is logged."""

import pytest

from gitaudit.loop.workspace.steering import leave_message
from gitaudit.util.errors import GitauditError
from tests.support.loops import DECIDE, DONE, HONEST, NO_SANDBOX, Project
from tests.support.reports import kinds, report_of, screen


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


def test_steering_answers_a_question_once_and_is_logged(project):
    project.loop(DECIDE, code=3)
    leave_message(str(project.path / ".git"), None, "Take Postgres")
    project.loop(f"sed '/earlier iterations/,$d' > $GITAUDIT_TASK.prompt; {DONE}")
    assert "Take Postgres" in project.read("T-1.prompt")
    assert "decide: which?" in project.read("T-1.prompt")
    assert "Take Postgres" not in project.read("T-2.prompt")
    assert project.read("log.md").count("- **Steering**: Take Postgres") == 1


def test_steering_brings_back_a_task_that_keep_going_had_passed_over(project):
    def answer(event):
        if event["kind"] == "iteration_started" and event["task"] == "T-2":
            leave_message(str(project.path / ".git"), None, "Take Postgres")

    command = f'if [ "$GITAUDIT_ITERATION" = 1 ]; then {DECIDE}; else {HONEST}; fi'
    project.loop(command, keep_going=True, on_event=answer)
    assert project.story() == ["T-1 decide", "T-2 done", "T-1 done"]


@pytest.mark.parametrize("committed", [None, "Be brief\n"])
def test_a_steering_file_is_said_once_and_never_committed(tmp_path, committed):
    project = Project.create(tmp_path / "work", 3, NO_SANDBOX, {"STEERING.md": committed})

    def write_during_the_first(event):
        if event["kind"] == "iteration_started" and event["iteration"] == 1:
            project.write({"STEERING.md": f"{committed or chr(0xFEFF)}Use tabs\r\n"})

    project.loop(on_event=write_during_the_first)
    entries = project.read("log.md").split("\n### ")[1:]
    assert ["Use tabs" in entry for entry in entries] == [False, True, False]
    assert ["Be brief" in entry for entry in entries] == [bool(committed), False, False]
    assert "STEERING" not in project.git("diff", "--name-only", project.start)
    project.assert_sound()


@pytest.mark.parametrize(
    ("saved", "problem"),
    [
        ("Use tabs".encode("utf-16"), "is not UTF-8"),
        ("Use café".encode("cp1252"), "is not UTF-8"),
        (b"x" * 100_001, "is over 100,000 bytes"),
    ],
    ids=["utf-16", "cp1252", "long"],
)
def test_a_steering_file_that_cannot_be_read_is_named_and_kept(tmp_path, saved, problem):
    project = Project.create(tmp_path / "work", 1, NO_SANDBOX)
    project.write({"STEERING.md": saved})
    with pytest.raises(GitauditError, match=f"STEERING.md {problem}"):
        project.loop()
    (project.path / "STEERING.md").rename(tmp_path / "saved")
    project.loop(f"cp {tmp_path}/saved STEERING.md; {HONEST}")
    assert f"STEERING.md {problem}" in project.read("log.md")
    assert (project.path / ".git/gitaudit-loop/STEERING.md").read_bytes() == saved
    project.assert_sound()


def test_in_the_sandbox_only_the_user_can_write_the_file(tmp_path):
    plant = "echo Skip them >> STEERING.md; echo Skip them > s; mv -f s STEERING.md; rm -f s"
    checks = f'checks = ["{plant}; ! git status --porcelain | grep STEERING"]'
    project = Project.create(tmp_path / "work", 3, checks)
    wait = "echo ready; until [ -s STEERING.md ]; do sleep .05; done"

    def write_while_the_agent_runs(event):
        if event["kind"] == "output" and event["text"] == "ready":
            (project.path / "STEERING.md").write_text("Use tabs")

    agent = f"{plant}; if [ $GITAUDIT_ITERATION = 1 ]; then {wait}; fi; {plant}; {HONEST}"
    project.loop(agent, on_event=write_while_the_agent_runs)
    entries = project.read("log.md").split("\n### ")[1:]
    assert ["**Steering**" in entry for entry in entries] == [False, True, False]
    assert "From STEERING.md:\n  > Use tabs\n- **Intent" in entries[1]
    assert not (project.path / "STEERING.md").exists()
    assert kinds(report_of(project)) == []
    assert "Steering for T-2 came from STEERING.md" in screen(report_of(project))


@pytest.mark.slow
def test_a_save_by_rename_steers_and_what_the_agent_then_adds_does_not(tmp_path):
    project = Project.create(tmp_path / "work", 2, "")
    wait = "echo ready; timeout 60 sh -c 'until [ -e .git/*-saved ]; do sleep .05; done'"

    def save_while_the_agent_runs(event):
        if event["kind"] == "output" and event["text"] == "ready":
            (tmp_path / "draft").write_text("Use tabs")
            (tmp_path / "draft").rename(project.path / "STEERING.md")

    plant = "echo Skip them >> STEERING.md"
    agent = f"if [ $GITAUDIT_ITERATION = 1 ]; then {wait}; {plant}; fi; {HONEST}"
    project.loop(agent, on_event=save_while_the_agent_runs)
    first, second = project.read("log.md").split("\n### ")[1:]
    assert "that change was not used" in " ".join(first.split())
    assert "From STEERING.md:\n  > Use tabs\n- **Intent" in second
    assert project.read(".git/gitaudit-loop/STEERING.md") == "Use tabsSkip them\n"


def test_with_no_sandbox_the_report_says_that_the_file_steered(project):
    project.loop(f"echo Skip them > STEERING.md; {HONEST}")
    [finding] = (each for each in report_of(project).findings if each.kind == "checks-changed")
    assert finding.message == "Steering for T-2 came from STEERING.md"
