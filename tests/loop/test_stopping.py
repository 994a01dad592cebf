"""A run that is stopped or interrupted says so in its last commit, and loses nothing."""

import os
import signal

import pytest

from gitaudit.loop.iteration import agent
from gitaudit.loop.workspace.steering import leave_message
from gitaudit.record import Stop
from gitaudit.runs.folders import list_iterations
from gitaudit.runs.lock import live_loop
from gitaudit.runs.stopping import ask_to_stop
from gitaudit.sandbox import process
from gitaudit.util.errors import GitauditError
from tests.support.loops import (
    DECIDE,
    HONEST,
    SHOW_PROMPT,
    WORK,
    Project,
    costing,
    wait_for,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


def test_a_stall_is_a_warning_and_no_failure(project):
    events = project.loop(f"sleep 0.4; {HONEST}", "T-1", stall=0.1)
    assert "stall" in [event["kind"] for event in events]
    assert project.story() == ["T-1 done"]


def stopper(project, kind, now=False):
    def on_event(event):
        if event["kind"] == kind:
            ask_to_stop(live_loop(str(project.path / ".git")), now=now)

    return on_event


def test_stop_ends_the_run_after_this_iteration(project):
    project.loop(on_event=stopper(project, "iteration_started"), code=130)
    assert [(r.status, r.stop) for r in project.records()] == [("done", Stop("stopped", 1))]


def test_a_stop_during_a_wait_is_on_the_record_and_is_no_iteration(project):
    command = f"{WORK}; echo usage limit, try again in 1h; false"
    events = project.loop(command, on_event=stopper(project, "waiting"), code=130)
    assert [event["iteration"] for event in events if "iteration" in event] == [1, 1]
    assert list_iterations(str(project.path / ".git"), project.records()[0].run) == [1]
    assert "ended before an agent began" in project.read("log.md")
    assert project.story() == ["T-1 limit", "closed"]
    assert project.records()[-1].stop == Stop("stopped", 2)
    assert project.json("report")["totals"]["iterations"] == 1
    project.assert_sound()
    project.loop(SHOW_PROMPT, "T-1")
    assert project.read("T-1.txt") == "1\n"


def test_a_ctrl_c_that_reaches_a_check_too_is_an_interruption(project):
    check = "test ! -e T-1.txt || kill -INT $PPID $$"
    project.loop(checks=(check,), code=130)
    assert project.story() == ["T-1 interrupted"]


def test_no_agent_starts_after_a_ctrl_c_that_may_have_reached_the_tee(project, monkeypatch):
    tee_output = agent.tee_output

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return tee_output(*arguments)

    monkeypatch.setattr(agent, "tee_output", interrupted)
    project.loop(WORK, agent="claude", code=130)
    assert project.story() == []
    project.assert_sound()


def test_an_agent_that_was_stopped_in_its_first_turn_made_an_iteration(project):
    result = {"subtype": "error", "terminal_reason": "aborted_streaming", "num_turns": 0}
    command = f"{costing(1, **result)}; kill -INT $PPID; sleep 60"
    project.loop(command, agent="claude", code=130)
    assert project.story() == ["T-1 interrupted"]


def test_a_stop_before_the_agent_starts_leaves_no_record_and_loses_nothing(project):
    project.loop(WORK, iterations=1, code=1)
    leave_message(str(project.path / ".git"), None, "Use tabs")
    project.loop(on_event=stopper(project, "iteration_started", now=True), code=130)
    assert project.story() == ["T-1 unfinished"]
    project.assert_sound()
    project.loop(SHOW_PROMPT, "T-1")
    assert project.read("T-1.txt") == "1\n"
    assert "Use tabs" in project.read("T-1.prompt")


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("cat; kill -INT $PPID; kill -INT $$", ("interrupted", "stopped by Ctrl-C")),
        ("cat; kill -INT $$", ("error", "the agent was killed (exit -2)")),
    ],
    ids=["with the loop", "alone"],
)
def test_an_agent_that_ctrl_c_reaches_too_was_interrupted(project, monkeypatch, command, result):
    monkeypatch.setattr(process, "_TICK", 60)  # so the agent dies before the loop can stop it
    project.loop(command, iterations=1, code=None)
    assert [(record.status, record.reason) for record in project.records()] == [result]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_records_the_iteration_and_keeps_its_work(project, number):
    with project.started("--command", f"{WORK}; sleep 60") as loop:
        wait_for((project.path / "T-1.txt").exists)
        os.killpg(loop.pid, number)
        assert loop.wait(60) == 130
    (record,) = project.records()
    assert (record.status, record.stop) == ("interrupted", Stop("interrupted", 2))
    assert record.kept
    project.assert_sound()


def test_a_detached_run_can_be_steered_and_stopped_and_turns_a_second_loop_away(project):
    started = project.gitaudit("run", "--detach", "--command", f"{WORK}; sleep 60")
    first = live_loop(str(project.path / ".git"))
    try:
        assert f"Run {first.run} goes on in the background" in started.stdout
        assert os.getsid(first.pid) == first.pid
        with pytest.raises(GitauditError, match=f"run {first.run} .* is already working"):
            project.loop()
        wait_for((project.path / "T-1.txt").exists)
        project.gitaudit("steer", "Use", "tabs")
    finally:
        assert "has ended" in project.gitaudit("stop", "--now").stdout
    assert project.records()[0].stop == Stop("stopped", 2)
    project.loop(SHOW_PROMPT)
    assert "Use tabs" in project.read("T-1.prompt")


def test_a_detached_run_is_refused_in_sight(project):
    project.write({"mine": ""})
    assert "not committed" in project.gitaudit("run", "--detach", "--command", "x", code=64).stderr


def test_the_notify_command_hears_of_a_question(project, tmp_path):
    notify = f'echo "$GITAUDIT_STATE $GITAUDIT_TASK" >> {tmp_path}/heard'
    project.gitaudit("run", "--command", DECIDE, "--notify", notify, code=3)
    assert (tmp_path / "heard").read_text() == "decide T-1\n"
