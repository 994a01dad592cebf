"""Times and durations as users type and read them. A moment is seconds since the epoch."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from gitaudit.util.errors import GitauditError

END_OF_TIME = 250_000_000_000
"""Anyone can write a date, and Python cannot format one past the year 9999."""

_UNITS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w wk week weeks",
    }.items()
    for name in names.split()
}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)[ .]*([a-z]+)[ .]*"
_DAYS_BACK = {"today": 0, "yesterday": 1}


def parse_duration(text: str) -> float:
    """Return the seconds in `90s`, `1h30m` or `2 days`."""
    seconds = _seconds_in(text.strip().lower())
    if seconds is None:
        raise GitauditError(f"{text!r} is not a duration", "Write it like 90s, 30m, 12h or 3d.")
    return seconds


def parse_moment(text: str, now: float | None = None, *, end_of_day: bool = False) -> float:
    """Return the moment that `12h`, `yesterday` or an ISO date names; local, if it has no zone.

    A day stands for its first second, or with `end_of_day` for its last.
    """
    now = time.time() if now is None else now
    words = text.strip().lower()
    if words == "now":
        return now
    if (seconds := _seconds_in(words.removesuffix("ago").strip())) is not None:
        return max(now - seconds, 0)
    iso = words.upper().replace("/", "-")
    if words in _DAYS_BACK:
        iso = str(date.fromtimestamp(now) - timedelta(days=_DAYS_BACK[words]))
    if end_of_day:
        with suppress(ValueError):  # it has a time of day
            iso = f"{date.fromisoformat(iso)}T23:59:59"
    try:
        return datetime.fromisoformat(iso).timestamp()
    except (ValueError, OverflowError):
        raise GitauditError(
            f"{text!r} is not a time",
            "Write it like 30m, 12h, 3d, yesterday, 2026-03-14 or 2026-03-14T22:00.",
        ) from None


def _seconds_in(words: str) -> float | None:
    if not re.fullmatch(f"(?:{_AMOUNT})+", words):
        return None
    amounts = re.findall(_AMOUNT, words)
    if any(unit not in _UNITS for _, unit in amounts):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in amounts)


def iso_utc(moment: float) -> str:
    """Format a moment as `2026-03-14T02:41:07Z`."""
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_duration(seconds: float) -> str:
    """Format seconds as `4.2s`, `5m 12s`, `3h 07m` or `2d 4h`."""
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d {hours % 24}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {whole_seconds:02}s" if minutes else f"{whole_seconds}s"
