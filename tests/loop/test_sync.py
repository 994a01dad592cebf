"""--push: a run keeps in sync with its remote, which others may push to as well."""

import pytest

from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.util.errors import GitauditError
from tests.long.soak import soak
from tests.support.loops import (
    DONE,
    HONEST,
    WORK,
    checklist,
    notices,
)
from tests.support.shared_branch import SHARED, SHORT_CLAIMS, once, pushed_to, pushes

pytestmark = pytest.mark.slow


def test_a_worktree_on_a_named_branch_takes_nothing_from_the_users_own(project, host):
    project.git("switch", "-c", "private")
    project.commit({"private": ""})
    project.loop(worktree=True, **SHARED)
    assert host.git("rev-parse", "HEAD~2") == project.start


def test_push_keeps_off_the_default_branch_and_takes_kept_work_only_on_request(project, host):
    project.loop(WORK, push=True, iterations=1, code=1)
    project.loop(WORK, push=True, push_kept=True, iterations=1, code=1)
    first, second = project.records()
    assert host.git("for-each-ref", "--format=%(refname)").split() == [
        second.attempt_ref,
        f"refs/heads/gitaudit/{first.run}",
        f"refs/heads/gitaudit/{second.run}",
        "refs/heads/main",
    ]
    assert host.head == project.start


def test_a_worktree_can_push_to_the_branch_that_the_user_has_checked_out(project, host):
    project.loop(worktree=True, **SHARED)
    assert (host.story(), project.head) == (["T-1 done", "T-2 done"], project.start)


def test_when_the_branch_moves_the_code_is_replayed_and_checked_again(project, host, teammate):
    ticked = {"tasks.md": checklist(2).replace("[ ] T-2", "[x] T-2"), "theirs": ""}
    events = project.loop(
        checks=("ls",), on_event=once("Committing", pushes(teammate, ticked)), **SHARED
    )
    assert [event["kind"] for event in events].count("check") == 3  # with the one at the start
    assert host.git("rev-parse", "HEAD", "HEAD^").split() == [project.head, teammate.head]
    assert project.read("tasks.md").count("[x]") == 2
    assert project.git("for-each-ref", "refs/gitaudit") == ""
    assert host.git("for-each-ref", "refs/gitaudit") == ""
    project.assert_sound()


def test_a_task_that_was_done_meanwhile_is_not_done_again(project, host, teammate):
    ticked = {"tasks.md": checklist(2).replace("[ ] T-1", "[x] T-1")}
    project.loop(on_event=once("Thinking", pushes(teammate, ticked)), **SHARED)
    assert host.story() == ["T-1 unfinished", "T-2 done"]
    assert project.records()[0].kept


def test_a_conflict_goes_to_the_next_attempt(project, host, teammate):
    resolve = "grep -c '^<<<<<<<' T-1.txt > markers; echo both > T-1.txt"
    conflicting = once("Thinking", pushes(teammate, {"T-1.txt": "theirs\n"}))
    project.loop(f"{resolve}; {DONE}", "T-1", on_event=conflicting, **SHARED)
    assert host.story() == ["T-1 unfinished", "T-1 done"]
    assert project.read("markers") == "1\n"


def test_what_the_host_refuses_is_recorded_with_its_words(project, host):
    hook = 'read old new ref; git cat-file -e "$new:T-1.txt" 2>&- && echo No text files && exit 1'
    host.write({"hooks/pre-receive": f"#!/bin/sh\ngrep refs/heads | {{ {hook}; exit 0; }}\n"})
    (host.path / "hooks/pre-receive").chmod(0o755)
    project.loop(iterations=1, code=1, **SHARED)
    assert host.story() == ["T-1 refused"]
    assert "No text files" in project.read("log.md")


def test_a_host_that_goes_away_loses_nothing(tmp_path, host):
    project = pushed_to(host, tmp_path / "work", loop=SHORT_CLAIMS)
    away = host.path.with_name("away")
    with pytest.raises(GitauditError, match="cannot reach"):
        project.loop(f"mv {host.path} {away}; {HONEST}", **SHARED)
    away.rename(host.path)
    assert "died on T-1" in notices(project.loop(**SHARED))
    assert host.story() == ["T-1 interrupted", "T-1 done", "T-2 done"]
    assert project.read("T-1.txt") == "1\n1\n"


def test_a_branch_that_has_diverged_is_left_to_the_user(project, teammate):
    pushes(teammate, {"theirs": ""})()
    mine = project.commit({"mine": ""})
    with pytest.raises(GitauditError, match="each have commits that the other lacks"):
        project.loop(**SHARED)
    assert project.head == mine


def test_a_push_that_outlives_its_loop_is_not_recorded_twice(project, host, monkeypatch):
    push, under_way = SharedBranch.push, []

    def die(_, commit, task=None):
        under_way.append(commit)
        raise SystemExit

    def let_it_arrive_first(*arguments):
        if under_way:
            project.git("push", "-q", "origin", f"{under_way.pop()}:main")
        return push(*arguments)

    monkeypatch.setattr(SharedBranch, "push", die)
    with pytest.raises(SystemExit):
        project.loop(**SHARED)
    monkeypatch.setattr(SharedBranch, "push", let_it_arrive_first)
    project.loop(**SHARED)
    assert host.story() == ["T-1 done", "T-2 done"]
    project.assert_sound()


def test_a_relative_url_is_read_from_the_users_checkout(project, host):
    project.git("remote", "set-url", "origin", "../host.git")
    project.loop(worktree=True, **SHARED)
    assert host.story() == ["T-1 done", "T-2 done"]


def test_a_remote_that_cannot_be_pushed_to_is_found_before_any_work(project):
    project.git("remote", "set-url", "--push", "origin", "../missing.git")
    with pytest.raises(GitauditError, match="cannot reach the remote origin"):
        project.loop(push=True)
    assert project.story() == []


def test_a_run_whose_last_push_failed_says_so_and_how_to_mend_it(project, host):
    host.git("config", "receive.hideRefs", "refs/heads/gitaudit")
    ending = project.loop(push=True, code=64)[-1]["message"]
    assert ending.startswith("all 2 tasks are done\norigin refused")
    host.git("config", "--unset", "receive.hideRefs")
    project.run(*ending.split("`")[-2].split())
    assert host.story("--all") == ["T-1 done", "T-2 done"]


def test_a_short_soak(tmp_path):
    figures = soak(tmp_path, iterations=6, seed=1, lifetime=3)
    assert figures["report"]["tasks_done"] > 0
