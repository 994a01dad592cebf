import time

import pytest

from gitaudit.util.errors import GitauditError
from gitaudit.util.times import format_duration, iso_utc, parse_moment

NOW = 1773456067  # 2026-03-14T02:41:07Z


@pytest.fixture(autouse=True)
def _utc():
    time.tzset()


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("30m", "2026-03-14T02:11:07Z"),
        ("12H", "2026-03-13T14:41:07Z"),
        ("3 days ago", "2026-03-11T02:41:07Z"),
        ("1h30m", "2026-03-14T01:11:07Z"),
        ("Yesterday", "2026-03-13T00:00:00Z"),
        ("2026/03/01", "2026-03-01T00:00:00Z"),
        ("2026-03-01 22:00+02:00", "2026-03-01T20:00:00Z"),
        ("999999999w", "1970-01-01T00:00:00Z"),
    ],
)
def test_moments(written, moment):
    assert iso_utc(parse_moment(written, NOW)) == moment


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("2026/03/01", "2026-03-01T23:59:59Z"),
        ("yesterday", "2026-03-13T23:59:59Z"),
        ("2026-03-01T00:00", "2026-03-01T00:00:00Z"),
        ("30m", "2026-03-14T02:11:07Z"),
    ],
)
def test_an_end_includes_the_day_that_it_names(written, moment):
    assert iso_utc(parse_moment(written, NOW, end_of_day=True)) == moment


@pytest.mark.parametrize("written", ["banana", "12", "", "03/04/2026", "2026-13-01", "5 parsecs"])
def test_what_is_no_time_is_refused(written):
    with pytest.raises(GitauditError, match="is not a time"):
        parse_moment(written, NOW)


def test_durations():
    shown = [format_duration(seconds) for seconds in (4.24, 59.6, 312, 11_220, 190_000)]
    assert shown == ["4.2s", "1m 00s", "5m 12s", "3h 07m", "2d 4h"]
