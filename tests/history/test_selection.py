import pytest

from gitaudit.util.errors import GitauditError
from tests.support.nights import COMPLETE, Night
from tests.support.reports import kinds, report_of, tasks, two_runs_in


@pytest.fixture
def two_runs(clone):
    return two_runs_in(clone)


@pytest.mark.parametrize(
    ("flags", "expected", "left_out"),
    [
        ({"since": "12h"}, "BC", 0),
        ({"until": "12h"}, "AA", 0),
        ({"last": 1}, "BC", 2),
        ({"last": 1, "agent": "claude"}, "AA", 2),
        ({"last": 1, "until": "12h"}, "AA", 0),
        ({"last": 9}, "AABC", 0),
        ({"run": "20260313"}, "AA", 2),
        ({"run": "latest"}, "BC", 2),
        ({"task": "b"}, "B", 3),
        ({"agent": "CODEX"}, "BC", 2),
        ({"errors": True}, "A", 3),
        ({"revisions": ("main~2..main",)}, "BC", 0),
        ({"run": "20260313", "since": "12h"}, "", 2),
    ],
)
def test_flags_choose_rows_and_count_the_rest(two_runs, flags, expected, left_out):
    report = report_of(two_runs, **flags)
    assert ("".join(tasks(report)), report.left_out, kinds(report)) == (expected, left_out, [])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"everything": True, "since": "1h"}, "--all contradicts --since"),
        ({"last": 1, "run": "2"}, "--last contradicts --run"),
        ({"since": "1h", "until": "2h"}, "is not before --until"),
        ({"since": "banana"}, "is not a time"),
        ({"since": "2999-01-01"}, "in the future"),
        ({"task": " "}, "--task is empty"),
        ({"run": "2026031"}, "matches 2 runs"),
        ({"run": "1999"}, "is not a run"),
        ({"revisions": ("nope..main",)}, "no revision or range"),
        ({"revisions": ("--all",)}, "no revision or range"),
        ({"revisions": ("main:log.md",)}, "no revision or range"),
    ],
)
def test_a_wrong_selection_is_refused(two_runs, flags, message):
    with pytest.raises(GitauditError, match=message):
        report_of(two_runs, **flags)


def test_last_counts_the_runs_that_it_never_reads(clone):
    with Night(clone, hours_ago=30) as night:
        for number in range(1, 301):
            night.iteration(f"T-{number}", stop=None if number % 10 else COMPLETE)
            if number % 10 == 0:
                night.new_run()
    report = report_of(clone, last=2)
    assert (len(report.iterations), report.left_out, kinds(report)) == (20, 280, [])


def test_a_run_that_goes_on_after_others_stays_whole(clone):
    with Night(clone) as night:
        first = night.run
        night.iteration("A")
        for _ in range(3):
            night.new_run()
            night.iteration("B", stop=COMPLETE)
        night.iteration("C", run=first, iteration=2, stop=COMPLETE)
    report = report_of(clone)
    assert (list(report.runs[0].tasks), report.tally.cost_usd) == (["A", "C"], 5)
