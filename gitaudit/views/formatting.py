"""Money, sizes, times and trends, written the same way in every view."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from gitaudit.util.times import format_duration

if TYPE_CHECKING:
    from gitaudit.report.model import Diff, Tally

UNKNOWN = "–"
# A mark and a colour for each status. The mark alone must be enough, for NO_COLOR and pipes.
STATUS_MARKS = {
    "done": ("✓", "green"),
    "unfinished": ("…", "yellow"),
    "failed": ("✗", "red"),
    "refused": ("✗", "red"),
    "blocked": ("■", "red"),
    "decide": ("?", "magenta"),
    "limit": ("$", "yellow"),
    "timeout": ("✗", "red"),
    "error": ("✗", "red"),
    "interrupted": ("‖", "yellow"),
}
PATCH_STYLES = {"file": "bold", "hunk": "cyan", "added": "green", "removed": "red"}
_STATE_COLOURS = {
    "running": "cyan",
    "complete": "green",
    **dict.fromkeys(("error", "crashed", "unverified", "no record"), "red"),
}
_BARS = "▁▂▃▄▅▆▇█"


def colour_of(state: str) -> str:
    """Of a run."""
    return _STATE_COLOURS.get(state, "yellow")


def dotted(*facts: str | None) -> str:
    """Those that are known, with dots between."""
    return " · ".join(filter(None, facts))


def money(usd: float | None, estimated: bool = False) -> str:
    """`$1.84`, or `~$1.84` for an estimate. Less than ten cents keeps four decimals."""
    if usd is None:
        return UNKNOWN
    return "~" * estimated + (f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}")


def total_cost(tally: "Tally") -> str:
    """With a `+` if some iterations had no known cost."""
    partly_known = tally.cost_usd is not None and tally.unknown_cost > 0
    return money(tally.cost_usd, tally.cost_estimated) + "+" * partly_known


def diff_size(diff: "Diff | None") -> str:
    return UNKNOWN if diff is None else f"+{diff.added:,} −{diff.removed:,}"


def longest_first(steps: Mapping[str, float] | None) -> list[tuple[str, float]]:
    return sorted((steps or {}).items(), key=lambda step: -step[1])


def steps_in_words(steps: Mapping[str, float] | None) -> list[str]:
    return [f"{step} {format_duration(seconds)}" for step, seconds in longest_first(steps)]


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.0%}"


def sparkline(values: Sequence[float | None], top: float | None = None) -> str:
    """A bar for each value, from zero to `top` or the largest; a dot for an unknown one."""
    top = top or max((value for value in values if value), default=1)
    return "".join(
        "·" if value is None else _BARS[round(min(value / top, 1) * (len(_BARS) - 1))]
        for value in values
    )


def local_time(moment: float, now: float | None = None) -> str:
    """`Sat 14 Mar 02:15`, or with the year in place of the weekday if that is not this one."""
    local = time.localtime(moment)
    if local.tm_year == time.localtime(now).tm_year:
        return time.strftime(f"%a {local.tm_mday} %b %H:%M", local)
    return time.strftime(f"{local.tm_mday} %b {local.tm_year} %H:%M", local)


def time_span(start: float, end: float) -> str:
    """The end is only a time of day if it came within a day."""
    since, until = local_time(start), local_time(end)
    return since if since == until else f"{since}–{until[-5:] if end - start < 86400 else until}"
