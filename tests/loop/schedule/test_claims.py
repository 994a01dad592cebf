"""Loops that share a branch claim their tasks."""

import time
from types import SimpleNamespace

import pytest

from gitaudit.git.remote import Remote
from gitaudit.loop.schedule import claims
from gitaudit.loop.schedule.claims import SharedBranch
from tests.long.fleet import share_a_list
from tests.support.loops import (
    wait_for,
)
from tests.support.shared_branch import SHARED, SHORT_CLAIMS, once, pushed_to


def test_a_claimed_task_is_left_until_its_claim_expires(tmp_path, host, monkeypatch):
    project = pushed_to(host, tmp_path / "work", loop=SHORT_CLAIMS)
    repo = project.open()
    rival = SharedBranch(repo, Remote(repo, "origin", "main"), "rival", "tasks.md", life=600)
    assert rival.claim("T-1")

    def let_an_hour_pass(event):
        if event["kind"] == "waiting":
            monkeypatch.setattr(claims, "time", SimpleNamespace(time=lambda: time.time() + 3600))

    project.loop(on_event=let_an_hour_pass, **SHARED)
    assert host.story() == ["T-2 done", "T-1 done"]
    assert [record.stop.reason for record in host.records()] == ["claimed elsewhere", "complete"]


def test_a_live_loop_renews_its_claim(tmp_path, host):
    project, seen = pushed_to(host, tmp_path / "work", tasks=1, loop=SHORT_CLAIMS), set()

    def has_been_renewed():
        seen.add(host.git("for-each-ref", "refs/gitaudit/claims"))
        return len(seen) > 1

    project.loop(on_event=once("Thinking", lambda: wait_for(has_been_renewed)), **SHARED)
    assert ("" in seen, host.story()) == (False, ["T-1 done"])


@pytest.mark.slow
def test_two_loops_share_a_list_and_one_is_killed(tmp_path):
    figures = share_a_list(tmp_path, loops=2, tasks=3, claim_expires="5s", check_seconds=0)
    assert figures["interrupted"] == 1


def test_the_claim_of_a_run_that_died_between_iterations_is_freed_at_once(project, monkeypatch):
    release = SharedBranch.release

    def die_or_fail(event):
        assert event["kind"] != "waiting"
        if event["kind"] == "iteration_ended" and event["task"] == "T-1":
            monkeypatch.setattr(SharedBranch, "release", lambda _: None)
            raise SystemExit

    with pytest.raises(SystemExit):
        project.loop(on_event=die_or_fail, **SHARED)
    monkeypatch.setattr(SharedBranch, "release", release)
    project.loop(on_event=die_or_fail, **SHARED)
    assert project.story() == ["T-1 done", "T-2 done"]
