"""A run stops for the right reason, says so in its last commit, and can be steered."""

import json
import os
import signal

import pytest

from gitaudit.agents.events import Failure
from gitaudit.loop.iteration import agent
from gitaudit.loop.schedule.caps import Counters, reset_time
from gitaudit.loop.workspace.steering import leave_message
from gitaudit.record import Cost, Stop
from gitaudit.runs.folders import list_iterations
from gitaudit.runs.lock import live_loop
from gitaudit.runs.stopping import ask_to_stop
from gitaudit.sandbox import process
from gitaudit.util.errors import GitauditError
from tests.support.loops import DONE, HONEST, NO_SANDBOX, WORK, Project, wait_for
from tests.support.scripted_agent import command_line

BLOCKED = "echo '<promise>BLOCKED:no key</promise>'"
DECIDE = "echo '<promise>DECIDE:which?</promise>'"
SHOW_PROMPT = f'cat > "$GITAUDIT_TASK.prompt"; {DONE}'


def first_task(command):
    return f'if [ "$GITAUDIT_TASK" = T-1 ]; then {command}; else {HONEST}; fi'


def costing(dollars, **result):
    result = {"type": "result", "result": "<promise>DONE</promise>", **result}
    return f"{WORK}; echo '{json.dumps({**result, 'total_cost_usd': dollars})}'"


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


@pytest.mark.parametrize(
    ("command", "options", "code", "story", "stop"),
    [
        (HONEST, {"iterations": 1}, 1, "done", ("iteration cap", 1)),
        (HONEST, {"iterations": 2}, 0, "done done", ("complete", 0)),
        (BLOCKED, {}, 2, "blocked", ("blocked", 2)),
        (DECIDE, {}, 3, "decide", ("decide", 2)),
        (first_task(BLOCKED), {"keep_going": True}, 2, "blocked done", ("blocked", 1)),
        (first_task(DECIDE), {"keep_going": True}, 3, "decide done", ("decide", 1)),
        (first_task("exit 1"), {"attempts": 2}, 5, "error error done", ("kept failing", 1)),
        ("kill -9 $$", {"failures": 2}, 5, "error error", ("kept failing", 2)),
        (WORK, {"failures": 1, "iterations": 2}, 1, "unfinished unfinished", ("iteration cap", 2)),
        ("sleep 60", {"timeout": 0.1, "iterations": 1}, 1, "timeout", ("iteration cap", 2)),
        ("sleep 60", {"hours": 0.0005}, 4, "timeout", ("hour cap", 2)),
        (costing(3), {"agent": "claude", "dollars": 2}, 4, "done", ("dollar cap", 1)),
        ("echo usage limit, try again in 2d; false", {}, 4, "limit", ("limit", 2)),
        (command_line("cannot_log_in"), {}, 64, "error", ("error", 2)),
    ],
)
def test_endings(project, command, options, code, story, stop):
    events = project.loop(command, code=code, **options)
    records = project.records()
    assert [record.status for record in records] == story.split()
    assert [record.stop for record in records] == [None] * (len(records) - 1) + [Stop(*stop)]
    assert events[-1]["exit_code"] == code


def test_exhausted_credit_stops_at_once_with_its_cost_recorded_and_its_work_kept(project):
    command = costing(1.25, is_error=True, result="Credit balance is too low")
    events = project.loop(command, agent="claude", code=4)
    (record,) = project.records()
    assert (record.status, record.cost) == ("limit", Cost(1.25))
    assert project.git("show", f"{record.kept}:T-1.txt") == "1"
    assert "Credit balance" in events[-1]["message"]


def test_an_agent_that_reports_as_it_goes_is_ended_at_the_dollar_cap(project):
    step = json.dumps({"type": "step_finish", "part": {"cost": 2, "reason": "tool-calls"}})
    project.loop(f"echo '{step}'; echo '{step}'; sleep 60", agent="opencode", dollars=3, code=4)
    (record,) = project.records()
    assert (record.status, record.cost, record.stop.reason) == ("limit", Cost(4), "dollar cap")


def test_a_usage_limit_is_waited_out_and_spends_no_attempt(project):
    events = project.loop(command_line("hits_a_usage_limit", "honest"), "T-1", attempts=1)
    assert project.story() == ["T-1 limit", "T-1 done"]
    (waiting,) = (event for event in events if event["kind"] == "waiting")
    again = [event for event in events if event["kind"] == "iteration_started"][1]
    assert (again["attempt"], again["time"] >= waiting["until"] - 0.001) == (1, True)


def test_a_reset_time_that_is_always_past_does_not_make_the_loop_spin():
    limit = Failure("usage_limit", "", resets_at=50)
    assert [reset_time(limit, Counters(limits=n), 100) for n in (1, 2, 3)] == [51, 130, 160]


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
