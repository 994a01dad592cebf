"""A transcript's rows as text and as JSON, shared by `outline`, `show` and the explorer."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Mapping

from gitaudit.history.transcripts import Transcripts
from gitaudit.transcripts.format import Row, format_moment
from gitaudit.transcripts.search import BriefRow, Transcript
from gitaudit.views.formatting import dotted, money
from gitaudit.views.output import SCHEMA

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


def time_of(row: Row, time_format: str = "%H:%M:%S") -> str:
    return time.strftime(time_format, time.localtime(row.event.time)) if row.event.time else ""


def cost_of(row: Row) -> str:
    return "" if row.event.cost is None else money(row.event.cost)


def speaker_mark(row: Row) -> str:
    return f"[{row.speaker}] " if row.speaker else ""


def row_facts(row: Row, time_format: str = "%H:%M:%S") -> str:
    """Return a row's kind, tool, time and cost. A result names the call that it answers."""
    event = row.event
    call = f"{event.tool} {event.detail}".strip() if event.kind == "tool_result" else event.tool
    failed = "failed" if event.failed else None
    return dotted(row.speaker, event.kind, call, failed, time_of(row, time_format), cost_of(row))


def row_body(row: Row) -> str:
    event = row.event
    if event.kind == "tool_result":
        return event.text
    return "\n".join(filter(None, (event.text, event.detail)))


Facts = Mapping[str, object]


def print_rows(
    chosen: Transcripts, rows: Iterable[Facts], closing: Callable[[], Facts] = dict
) -> None:
    """Print the rows as `print_json` would, without holding them all in memory."""
    read = [source_json(each) for each in chosen.transcripts]
    opening = {"schema": SCHEMA, "read": read, "folder": chosen.folder}
    sys.stdout.write(json.dumps(opening)[:-1] + ', "rows": [')
    for number, row in enumerate(rows):
        sys.stdout.write((", " if number else "") + json.dumps(row))
    rest = "".join(f', "{key}": {json.dumps(value)}' for key, value in closing().items())
    sys.stdout.write(f"]{rest}}}\n")


def source_json(transcript: Transcript) -> Facts:
    return {"name": transcript.name, "path": transcript.path}


def line_json(line: BriefRow) -> Facts:
    return {**row_json(line.row), "text": line.text} | ({"match": True} if line.matched else {})


def row_json(row: Row) -> Facts:
    event = row.event
    known = {
        "time": event.time and format_moment(event.time),
        "tool": event.tool or None,
        "subagent": event.subagent or None,
        "failed": event.failed or None,
        "cost_usd": event.cost,
    }
    facts = {name: fact for name, fact in known.items() if fact is not None}
    return {"address": row.address, "kind": event.kind, "text": row.text, **facts}
