"""Rows of transcripts as JSON. docs/transcripts.md gives the fields."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping

from gitaudit.history.transcripts import Transcripts
from gitaudit.transcripts.format import Row, format_moment
from gitaudit.transcripts.search import Line, Transcript
from gitaudit.views.output import SCHEMA

Facts = Mapping[str, object]


def print_rows(
    reading: Transcripts, rows: Iterable[Facts], closing: Callable[[], Facts] = dict
) -> None:
    """As `print_json` would, without holding the rows."""
    read = [source_json(each) for each in reading.transcripts]
    opening = {"schema": SCHEMA, "read": read, "folder": reading.folder}
    sys.stdout.write(json.dumps(opening)[:-1] + ', "rows": [')
    for number, row in enumerate(rows):
        sys.stdout.write(", " * bool(number) + json.dumps(row))
    rest = "".join(f', "{key}": {json.dumps(value)}' for key, value in closing().items())
    sys.stdout.write(f"]{rest}}}\n")


def source_json(transcript: Transcript) -> Facts:
    return {"name": transcript.name, "path": transcript.path}


def line_json(line: Line) -> Facts:
    return {**row_json(line.row), "text": line.text} | ({"match": True} if line.matched else {})


def row_json(row: Row) -> Facts:
    event = row.event
    known = {
        "time": event.time and format_moment(event.time),
        "tool": event.tool or None,
        "failed": event.failed or None,
        "cost_usd": event.cost,
    }
    facts = {name: fact for name, fact in known.items() if fact is not None}
    return {"address": row.address, "kind": event.kind, "text": row.text, **facts}
