from textwrap import indent

import pytest

from gitaudit.gate.judge import judge_next
from gitaudit.gate.rules import one_commit_per_task
from tests.support.gate import entry, pushed, record, rules_broken_by, verdict, verified

AGENT_AUTHOR = "--author=claude (gitaudit) <claude@gitaudit.invalid>"
QUOTINGS = {
    "git's squash": lambda message: f"Squashed:\n\ncommit 1234\n\n{indent(message, '    ')}",
    "a host's squash": lambda message: f"Work (#1)\n\n* By hand\n\n* {message}",
}


def test_a_task_is_done_once_in_a_run_whoever_signs(clone, team):
    assert verdict(clone, {"a": "1"}, record("US-1")) == set()
    assert verdict(clone, {"a": "2"}, record("US-2", iteration=2)) == set()
    assert verdict(clone, {"a": "3"}, record("US-1", iteration=3)) == {"one-commit-per-task"}
    assert verdict(clone, {"a": "4"}, record("US-2", iteration=1)) == {"one-commit-per-task"}
    assert verdict(clone, {"a": "5"}, record("US-1", run="another")) == set()


def test_a_rebased_copy_on_another_branch_is_not_a_second_commit(clone, team):
    base = clone.head
    first = clone.commit({"a": "1"}, record())
    clone.git("reset", "--hard", base)
    clone.commit({"b": "1"})
    copy = clone.commit({"a": "1"}, record())
    assert pushed(clone, base, {"one": first, "two": copy}) == set()


def logged(clone, number):
    return {"log.md": clone.read("log.md") + entry(number)}


@pytest.mark.parametrize("quoted", QUOTINGS.values(), ids=QUOTINGS)
def test_quoted_trailers_bind_only_an_agents_key(clone, team, quoted):
    clone.commit(logged(clone, 1), record(), env=team.agent.env)
    messages = [record(), record(iteration=2), record("US-2", "blocked", iteration=3)]
    for number, message in enumerate(map(quoted, messages), 2):
        assert verdict(clone, {"a": str(number)}, message, AGENT_AUTHOR) == set()
        work = logged(clone, number) | {"b": str(number)}
        assert verdict(clone, work, message, env=team.agent.env) == {"one-commit-per-task"}


def test_a_merge_may_quote_the_commit_that_it_merges(clone, team):
    before = clone.head
    clone.git("switch", "-qc", "night")
    clone.commit(logged(clone, 1), record(), env=team.agent.env)
    clone.git("switch", "-q", "main")
    clone.git("merge", "--no-ff", "night", "-m", record())
    assert pushed(clone, before) == verified(clone) == set()


def test_a_person_may_land_an_iteration_again_and_an_agent_may_not(clone, team):
    clone.commit(logged(clone, 1), record(), env=team.agent.env)
    assert verdict(clone, {"a": "1"}, record(), AGENT_AUTHOR) == set()
    assert verdict(clone, logged(clone, 2), record(), env=team.agent.env) == {"one-commit-per-task"}


def test_code_under_a_failed_record_is_refused_only_as_the_agents_commit(clone, team):
    assert verdict(clone, {"a": "1"}, record(status="failed")) == set()
    amended = clone.commit({"a": "2"}, record(status="failed"), AGENT_AUTHOR)
    [violation] = judge_next(clone.open(), amended)
    assert violation.rule == "one-commit-per-task" and "keep it" in violation.hint


class TestOneCommitPerTask:
    def test_a_failed_attempt_finishes_nothing(self, clone):
        clone.commit(None, record(status="failed"))
        assert rules_broken_by(clone, None, record(iteration=2)) == set()
        assert rules_broken_by(clone, None, record(iteration=3)) == {"one-commit-per-task"}

    def test_both_commits_in_one_push(self, clone):
        before = clone.commit()
        clone.commit(None, record())
        again = clone.commit(None, record(iteration=2))
        assert pushed(clone, before) == {(again, "one-commit-per-task")}

    def test_a_failure_and_then_success_in_one_push(self, clone):
        before = clone.commit()
        clone.commit(None, record(status="failed"))
        clone.commit({"code": "1"}, record(iteration=2))
        assert pushed(clone, before) == set()

    def test_a_squash_of_a_failure_and_a_success_may_hold_code(self, clone):
        squashed = record(status="failed") + "\n" + record(iteration=2)
        assert rules_broken_by(clone, {"code": "1"}, squashed) == set()

    def test_a_shallow_clone_looks_back_to_where_it_ends(self, clone, tmp_path):
        for number in range(3):
            clone.commit(None, record(f"US-{number}", iteration=number + 1))
        shallow = clone.clone_to(tmp_path / "shallow", "--depth", "2")
        assert judge_next(shallow.open(), clone.head) == []

    @pytest.mark.parametrize(
        ("iteration", "between", "noticed"),
        [(1, 1, True), (1, 2, False), (2, 3, True), (2, 4, False)],
    )
    def test_the_look_back_is_bounded(self, clone, monkeypatch, iteration, between, noticed):
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK", 4)
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK_FROM_FIRST", 2)
        clone.commit(None, record(iteration=3 - iteration))
        for _ in range(between):
            clone.commit(None, record(run="another", status="failed", iteration=2))
        assert bool(rules_broken_by(clone, None, record(iteration=iteration))) is noticed

    @pytest.mark.parametrize(("between", "noticed"), [(1, True), (2, False)])
    def test_first_iterations_share_one_look_back(self, clone, monkeypatch, between, noticed):
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK_FROM_FIRST", 2)
        clone.commit(None, record(iteration=2))
        for _ in range(between - 1):
            clone.commit()
        base = clone.commit(None, record(run="another"))
        for run in ("another", "third")[:between]:
            clone.commit(None, record("US-2", run=run))
        again = clone.commit(None, record())
        assert ((again, "one-commit-per-task") in verified(clone, f"{base}..")) is noticed

    def test_a_commit_judged_twice_is_not_its_own_double(self, clone):
        commit, repo = clone.commit(None, record()), clone.open()
        assert judge_next(repo, commit) == judge_next(repo, commit) == []

    def test_the_look_back_goes_on_for_as_long_as_it_meets_the_run(self, clone, monkeypatch):
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK", 2)
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK_FROM_FIRST", 1)
        clone.commit(None, record("US-1"))
        for number in (2, 3):
            clone.commit(None, record(f"US-{number}", iteration=number))
            clone.commit()
        clone.commit(None, record("US-4", iteration=4))
        clone.commit()
        assert rules_broken_by(clone, None, record("US-1", iteration=2)) == {"one-commit-per-task"}
