"""One row of a transcript in words, the same in `outline`, `show` and the explorer."""

import time

from gitaudit.transcripts.format import Row
from gitaudit.views.formatting import dotted, money

_KIND_COLOURS = {
    "prompt": "magenta",
    "model": "green",
    "tool_call": "cyan",
    "error": "red",
    "notice": "yellow",
    "summary": "blue",
}
QUIET_KINDS = ("tool_result", "thinking")


def row_colour(row: Row) -> str:
    return "red" if row.event.failed else _KIND_COLOURS.get(row.event.kind, "")


def time_of(row: Row, form: str = "%H:%M:%S") -> str:
    return time.strftime(form, time.localtime(row.event.time)) if row.event.time else ""


def cost_of(row: Row) -> str:
    return "" if row.event.cost is None else money(row.event.cost)


def row_facts(row: Row, time_form: str = "%H:%M:%S") -> str:
    """A result's detail is the call that it answers."""
    event = row.event
    call = f"{event.tool} {event.detail}".strip() if event.kind == "tool_result" else event.tool
    failed = "failed" if event.failed else None
    return dotted(event.kind, call, failed, time_of(row, time_form), cost_of(row))


def row_body(row: Row) -> str:
    event = row.event
    if event.kind == "tool_result":
        return event.text
    return "\n".join(filter(None, (event.text, event.detail)))
