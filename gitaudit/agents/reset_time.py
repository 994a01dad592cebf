"""When a limit ends, from an agent's words about it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from gitaudit.util.errors import GitauditError
from gitaudit.util.times import parse_duration

_WAIT = r"(?:retry|try again|resets?) (?:in|after) ((?:[\d.]+ ?[dhms][a-z]*[ ,]*)+)"
_CLOCK = (
    r"(?:try again at|resets(?: at)?) (?:([a-z]{3})[a-z]* (\d\d?)\w*,? (?:(\d{4}),? )?(?:at )?)?"
    r"(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?"
)


def reset_time(words: str, now: float) -> float | None:
    with suppress(GitauditError, ValueError, KeyError, OSError):  # no such unit, time or zone
        if wait := re.search(_WAIT, words, re.IGNORECASE):
            return now + parse_duration(wait[1].replace(",", " "))
        if clock := re.search(_CLOCK, words, re.IGNORECASE):
            return _next_time(clock, now)
    return None


def _next_time(clock: re.Match[str], now: float) -> float:
    month, day, year, hour, minute, half, zone = clock.groups()
    today = datetime.fromtimestamp(now, _zone(zone))
    # The end of the minute, since the agent left out the seconds.
    moment = today.replace(
        hour=int(hour) % 12 + 12 * (half.lower() == "pm"),
        minute=int(minute or 0),
        second=59,
        microsecond=0,
    )
    if not month:
        return (moment + timedelta(days=moment < today)).timestamp()
    date = datetime.strptime(f"{year or today.year} {month} {day}", "%Y %b %d")
    moment = moment.replace(year=date.year, month=date.month, day=date.day)
    return moment.replace(year=moment.year + (not year and moment < today)).timestamp()


def _zone(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    return None if not name else UTC if name.upper() == "UTC" else ZoneInfo(name)
