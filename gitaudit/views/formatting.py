"""Money, sizes, times and trends, written the same way in every view."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.util.text import format_size
from gitaudit.util.times import format_duration, iso_utc

if TYPE_CHECKING:
    from gitaudit.record import Cost
    from gitaudit.report.model import Diff, Tally
    from gitaudit.signing.verdict import Key

UNKNOWN = "–"
# A mark and a colour for each status. The mark alone must be enough, for NO_COLOR and pipes.
STATUS_MARKS = {
    "done": ("✓", "green"),
    "reverted": ("↩", "yellow"),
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
_STATE_NAMES = {
    "decide": "needs a decision",
    "no end": "no recorded end",
    "cap": "iteration cap",
}
_BARS = "▁▂▃▄▅▆▇█"


def state_name(state: str, tasks_left: int | None = None) -> str:
    """Return the one name of a run's state or stop reason, or of a task's standing."""
    if state == "complete" and tasks_left:  # it was given some tasks by name
        return "done as asked"
    return _STATE_NAMES.get(state, state)


def colour_of(state: str) -> str:
    """Return the colour of a run's state."""
    return _STATE_COLOURS.get(state, "yellow")


def dotted(*facts: str | None) -> str:
    """Join the facts that are known with dots."""
    return " · ".join(filter(None, facts))


def money(usd: float | None, estimated: bool | None = False, partial: bool | None = False) -> str:
    """Format dollars as `$1.84`, or `$0.0184` under ten cents.

    An estimate is `~$1.84`, and a sum that leaves something out is `$1.84+`.
    """
    if usd is None:
        return UNKNOWN
    amount = f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"
    return f"{'~' if estimated else ''}{amount}{'+' if partial else ''}"


def cost_text(cost: "Cost | None") -> str:
    return money(cost.usd, cost.estimated, cost.partial) if cost else UNKNOWN


def total_cost(tally: "Tally") -> str:
    return money(tally.cost_usd, tally.cost_estimated, tally.cost_partial)


def cost_per_task(tally: "Tally") -> str:
    return money(tally.cost_per_task, tally.cost_estimated, tally.cost_partial)


def diff_size(diff: "Diff | None") -> str:
    """Return a size as in `+12 −3`, or `+12 −3 (1.5 MB)` if binary files were written."""
    if diff is None:
        return UNKNOWN
    binary = f" ({format_size(diff.binary_bytes)})" if diff.binary_bytes else ""
    return f"+{diff.added:,} −{diff.removed:,}{binary}"


def longest_first(steps: Mapping[str, float] | None) -> list[tuple[str, float]]:
    return sorted((steps or {}).items(), key=lambda step: -step[1])


def format_steps(steps: Mapping[str, float] | None) -> list[str]:
    return [f"{step} {format_duration(seconds)}" for step, seconds in longest_first(steps)]


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.0%}"


def sparkline(values: Sequence[float | None], top: float | None = None) -> str:
    """Draw a bar for each value, from zero to `top` or the largest; a dot if it is unknown."""
    top = top or max((value for value in values if value), default=1)
    return "".join(
        "·" if value is None else _BARS[round(min(value / top, 1) * (len(_BARS) - 1))]
        for value in values
    )


def local_time(moment: float, now: float | None = None) -> str:
    """Format a time as `Sat 14 Mar 02:15`; in another year, as `14 Mar 2025 02:15`."""
    local = time.localtime(moment)
    if local.tm_year == time.localtime(now).tm_year:
        return time.strftime(f"%a {local.tm_mday} %b %H:%M", local)
    return time.strftime(f"{local.tm_mday} %b {local.tm_year} %H:%M", local)


def time_span(start: float, end: float) -> str:
    """Format a start and an end. An end within a day is shown as only a time of day."""
    since = local_time(start)
    until = local_time(end)
    if since == until:
        return since
    if end - start < 86400:
        until = time.strftime("%H:%M", time.localtime(end))
    return f"{since}–{until}"


def key_json(key: "Key") -> dict[str, object]:
    expires = key.expires and iso_utc(key.expires)
    return key._asdict() | {"expires": expires, "path": f"{KEYS_PATH}/{key.path}"}
