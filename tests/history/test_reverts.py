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
