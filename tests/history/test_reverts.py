"""`tasks`, `report` and `show` agree about what was reverted."""

import pytest

from gitaudit.history.task_history import load_with_history
from gitaudit.report.build import look_up
from tests.support.nights import COMPLETE, Night
from tests.support.reports import report_of


@pytest.fixture
def night(clone):
    with Night(clone) as night:
        night.commit({"t/US-01.md": "# Build\n"})
        night.iteration("US-01", stop=COMPLETE)
    return night


def verdicts(clone, run):
    """Whether each reader says that US-01 is reverted."""
    _, history = load_with_history(clone.open(), "t")
    reports = [report_of(clone), report_of(clone, run=run), look_up(clone.open(), "US-01").report]
    return {bool(history["US-01"].reverted), *(each.iterations[0].reverted for each in reports)}


@pytest.mark.parametrize("flags", [[], ["--reference"]])
def test_a_plain_revert_and_each_revert_of_it(clone, night, flags):
    assert verdicts(clone, night.run) == {False}
    for reverted in (True, False, True):
        clone.git("revert", "--no-edit", *flags, "HEAD")
        assert verdicts(clone, night.run) == {reverted}


def test_a_revert_counts_only_on_the_branch_that_has_it(clone, night):
    clone.git("switch", "-c", "experiment")
    clone.git("revert", "--no-edit", "HEAD")
    assert verdicts(clone, night.run) == {True}
    clone.git("switch", "main")
    assert verdicts(clone, night.run) == {False}


@pytest.mark.parametrize("flags", [[], ["--reference"]])
def test_reverting_a_merge_reverts_what_it_brought_in(clone, night, flags):
    clone.git("branch", "night")
    clone.git("reset", "--hard", "HEAD^")
    clone.git("merge", "--no-ff", "--no-edit", "night")
    clone.git("revert", "--no-edit", "-m1", *flags, "HEAD")
    assert verdicts(clone, night.run) == {True}
    clone.git("revert", "--no-edit", "HEAD")
    assert verdicts(clone, night.run) == {False}


def test_reverting_a_merge_spares_the_side_that_it_keeps(clone, night):
    clone.git("switch", "-c", "other", "HEAD^")
    clone.commit({"a": "1"})
    clone.git("merge", "--no-edit", "main")
    clone.git("revert", "--no-edit", "-m2", "HEAD")
    assert verdicts(clone, night.run) == {False}


@pytest.mark.parametrize("reverts", [1, 2, 3])
def test_plain_reverts_outlive_a_rebase(clone, night, tmp_path, reverts):
    clone.git("switch", "-c", "base", "HEAD^")
    clone.commit({"a": "1"})
    clone.git("switch", "main")
    for _ in range(reverts):
        clone.git("revert", "--no-edit", "HEAD")
    clone.git("rebase", "base")
    fresh = clone.clone_to(tmp_path / "fresh", "--no-local")
    for each in (clone, fresh):
        _, history = load_with_history(each.open(), "t")
        [iteration] = report_of(each).all_runs[0].iterations
        assert bool(history["US-01"].reverted) == iteration.reverted == bool(reverts % 2)


def test_a_report_from_a_branch_that_is_behind_sees_the_main_branchs_revert(clone, night):
    clone.git("revert", "--no-edit", "HEAD")
    clone.git("switch", "-c", "gitaudit/main", "HEAD^")
    assert report_of(clone).iterations[0].reverted
