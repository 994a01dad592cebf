import time

import pytest

from gitaudit.history.selection import Selection
from gitaudit.history.window import OLDER_IN_A_ROW, find_tips, scan
from tests.support.nights import COMPLETE, Night
from tests.support.reports import DAY, kinds, old_history, report_of, tasks


@pytest.mark.parametrize("others", [0, 3])
@pytest.mark.parametrize("backdated", [1, 5])
def test_backdated_commits_on_top_hide_nothing(clone, backdated, others):
    with old_history(clone) as night:
        for number in range(others):
            night.switch(f"stale-{number}")
        night.switch("main")
        night.iteration("US-01", stop=COMPLETE)
        for _ in range(backdated):
            night.commit(date=1_000_000_000)
    assert clone.git("log", "--since=12 hours ago") == ""
    report = report_of(clone, since="12h")
    assert (tasks(report), report.commits, kinds(report)) == (
        ["US-01"],
        1 + backdated,
        ["backdated"],
    )


def test_since_stops_after_200_older_commits_in_a_row(clone):
    with Night(clone, hours_ago=1) as night:
        hidden = night.commit()
        for _ in range(OLDER_IN_A_ROW + 1):
            night.commit(date=1_000_000_000)
    repo, window = clone.open(), Selection(since=time.time() - DAY)
    assert scan(repo, find_tips(repo), window).commits == {}
    assert hidden in scan(repo, find_tips(repo, ["main~1"]), window).commits
    assert kinds(report_of(clone, everything=True)) == ["backdated"]


def test_a_date_in_the_future_does_not_pull_later_commits_into_every_window(clone):
    with Night(clone, hours_ago=100) as night:
        night.commit(date=time.time() + 900 * DAY)
        night.iteration("US-01", stop=COMPLETE)
    assert tasks(report_of(clone, since="12h")) == []
