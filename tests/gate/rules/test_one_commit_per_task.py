import pytest

from gitaudit.gate.judge import judge_next
from gitaudit.gate.rules import one_commit_per_task
from tests.support.gate import pushed, record, rules_broken_by, verdict, verified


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
        clone.commit(None, record())
        for _ in range(between):
            clone.commit(None, record(run="another", status="failed", iteration=2))
        assert bool(rules_broken_by(clone, None, record(iteration=iteration))) is noticed

    @pytest.mark.parametrize(("between", "noticed"), [(1, True), (2, False)])
    def test_first_iterations_share_one_look_back(self, clone, monkeypatch, between, noticed):
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK_FROM_FIRST", 2)
        clone.commit(None, record())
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
