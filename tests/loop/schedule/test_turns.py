"""Loops that share a branch take turns to land."""

import time
from types import SimpleNamespace

import pytest

from gitaudit.git.remote import Remote
from gitaudit.loop.iteration import shared_branch
from gitaudit.loop.schedule import turns
from gitaudit.loop.schedule.turns import LandingQueue
from gitaudit.runs.stopping import ask_to_stop, loops_by_git_dir
from tests.support.loops import notices, wait_for
from tests.support.shared_branch import SHARED, once, pushes


def queue_of(clone, run, life=600):
    repo = clone.open()
    return LandingQueue(repo, Remote(repo, "origin", "main"), run, life)


def on_waiting(action):
    return lambda event: event["kind"] == "waiting" and action()


def checks_run(events):
    """Apart from the one at the start."""
    return [event["kind"] for event in events].count("check") - 1


def test_the_queue_is_fair_and_drops_only_a_turn_that_is_not_renewed(project, host, monkeypatch):
    clock = SimpleNamespace(now=0)  # it has no time of day, which machines could disagree on
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now))
    ann, bob, cat = (queue_of(project, run) for run in ("ann", "bob", "cat"))
    with ann.renewing():
        assert [each.runs_ahead() for each in (ann, bob, cat)] == [[], ["ann"], ["ann", "bob"]]
    assert ann.runs_ahead() == ["bob", "cat"]
    clock.now += turns.MAX_LIFE - 1
    assert ann.runs_ahead() == ["bob", "cat"]
    clock.now += 2  # bob was killed or suspended
    assert [each.runs_ahead() for each in (ann, cat, bob)] == [["cat"], [], ["cat", "ann"]]
    for run in ("cat", "bob", "ann"):
        ann.drop(run)
    assert host.git("for-each-ref", "refs/gitaudit") == ""

    quick = queue_of(project, "quick", life=0.2)
    # Bob joins first: he could lose every race with renewals that come this often.
    assert (quick.runs_ahead(), bob.runs_ahead()) == ([], ["quick"])
    seen = host.git("for-each-ref", "refs/gitaudit")
    with quick.renewing():
        wait_for(lambda: host.git("for-each-ref", "refs/gitaudit") != seen)
        clock.now += 3600
        assert bob.runs_ahead() == ["quick"]


def test_the_checks_run_once_in_the_loops_turn(project, host, teammate):
    rival = queue_of(teammate, "rival")
    rival.runs_ahead()

    def land_first():
        pushes(teammate, {"theirs": ""})()
        rival.drop("rival")

    def add_to_the_log():
        teammate.gitaudit("log", "add", "--intent", "A note", "--actions", "None")
        pushes(teammate, {})()

    def on_event(event):
        on_waiting(land_first)(event)
        if event["kind"] == "check" and (project.path / "theirs").exists():
            add_to_the_log()

    events = project.loop(checks=("ls",), on_event=on_event, iterations=1, code=1, **SHARED)
    assert (checks_run(events), notices(events).count("in a fresh checkout")) == (1, 1)
    assert host.git("rev-parse", "HEAD", "HEAD^").split() == [project.head, teammate.head]
    assert project.changed() == ["T-1.txt", "log.md", "tasks.md"]
    assert "A note" in project.read("log.md") and project.records()[-1].checks.passed == 1
    assert host.git("for-each-ref", "refs/gitaudit") == ""
    project.assert_sound()


@pytest.mark.parametrize("behind_a_rival", [True, False])
def test_the_hour_cap_ends_the_wait_and_the_race(
    project, host, teammate, monkeypatch, behind_a_rival
):
    def let_the_night_pass():
        late = SimpleNamespace(**{**vars(time), "time": lambda: time.time() + 86_400})
        monkeypatch.setattr(shared_branch, "time", late)
        pushes(teammate, {"theirs": ""})()

    on_event = once("Committing", let_the_night_pass)
    if behind_a_rival:
        queue_of(teammate, "rival").runs_ahead()
    events = project.loop(checks=("ls",), on_event=on_event, iterations=1, code=1, **SHARED)
    (record,) = host.records()
    assert (record.status, "hour cap" in record.reason) == ("unfinished", True) and record.kept
    assert checks_run(events) == (0 if behind_a_rival else 1)


def test_a_loop_that_is_stopped_at_once_leaves_the_queue(project, host):
    rival = queue_of(project, "rival")
    rival.runs_ahead()

    def stop():
        ask_to_stop(*loops_by_git_dir(project.open()).values(), now=True)

    project.loop(on_event=on_waiting(stop), code=130, **SHARED)
    assert host.story() == ["T-1 interrupted"] and host.records()[0].kept
    assert queue_of(project, "next").runs_ahead() == ["rival"]


def test_where_the_queue_is_refused_a_loop_lands_without_it(project, host):
    host.write({"hooks/update": '#!/bin/sh\ncase "$1" in *queue*) echo Not here; exit 1; esac\n'})
    (host.path / "hooks/update").chmod(0o755)
    said = notices(project.loop(iterations=1, code=1, **SHARED))
    assert "without a turn" in said and "Not here" in said
    assert host.story() == ["T-1 done"]
