"""A run ends at its caps, waits out a usage limit, and records why it ended."""

import json

import pytest

from gitaudit.agents.events import Failure
from gitaudit.loop.schedule.lineup import next_try_at
from gitaudit.record import Cost, Stop
from tests.support.loops import (
    BLOCKED,
    DECIDE,
    HONEST,
    WORK,
    Project,
    costing,
)
from tests.support.scripted_agent import command_line

pytestmark = pytest.mark.slow


def first_task(command):
    return f'if [ "$GITAUDIT_TASK" = T-1 ]; then {command}; else {HONEST}; fi'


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
    assert (record.status, record.stop.reason) == ("limit", "dollar cap")
    assert record.cost == Cost(4, partial=True)


def test_a_usage_limit_is_waited_out_and_spends_no_attempt(project):
    events = project.loop(command_line("hits_a_usage_limit", "honest"), "T-1", attempts=1)
    assert project.story() == ["T-1 limit", "T-1 done"]
    (waiting,) = (event for event in events if event["kind"] == "waiting")
    again = [event for event in events if event["kind"] == "iteration_started"][1]
    assert (again["attempt"], again["time"] >= waiting["until"] - 0.001) == (1, True)


def test_a_reset_time_that_is_always_past_does_not_make_the_loop_spin():
    limit = Failure("usage_limit", "", resets_at=50)
    assert [next_try_at(limit, n, 100) for n in (1, 2, 3)] == [51, 130, 160]
