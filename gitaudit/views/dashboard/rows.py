"""Chooses the rows of a transcript that one page shows: searched, filtered and paged."""

import sys
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from gitaudit.agents.events import KINDS
from gitaudit.transcripts import checks
from gitaudit.transcripts.calls import of_kinds
from gitaudit.transcripts.format import Row, parse_rows, seek_row
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import Search
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.util.errors import GitauditError

ROWS_PER_PAGE = 200
LATEST_ROWS = 12


class Filter(NamedTuple):
    label: str
    kinds: Collection[str] = KINDS
    tool: str | None = None

    def takes_tool_of(self, row: Row) -> bool:
        return self.tool in (None, row.event.tool)


FILTERS = {
    "": Filter("All"),
    "model": Filter("Messages", ("model", "thinking")),
    "tool_call": Filter("Tool calls", ("tool_call",)),
    "tool_result": Filter("Output", ("tool_result", "output")),
    "check": Filter("Checks", tool=checks.TOOL),
    "error": Filter("Failures", ("error",)),
}
"""Each by its name in a URL."""


class Query(NamedTuple):
    text: str = ""
    kind: str = ""

    @property
    def narrows(self) -> bool:
        return bool(self.text or self.kind)


class Excerpt(NamedTuple):
    """The line of a row that a search found, in three parts, so that the match can be marked."""

    before: str
    match: str
    after: str


class RowPage(NamedTuple):
    rows: list[tuple[Row, Excerpt | None]]
    first: int
    """The place of the first row among those that the query leaves, from 1."""
    total: int


def row_page(stored: StoredTranscript, query: Query, first: int) -> RowPage:
    if query.kind not in FILTERS:
        names = ", ".join(filter(None, FILTERS))
        raise GitauditError(f"{query.kind!r} is not a kind of row", f"The kinds are {names}.")
    if not query.narrows:
        return RowPage(
            _unmarked(islice(stored.rows(first), ROWS_PER_PAGE)), first, _last_row(stored)
        )
    chosen = FILTERS[query.kind]
    on_page = slice(first - 1, first - 1 + ROWS_PER_PAGE)
    if not query.text:
        of_kind = of_kinds(stored.rows(), chosen.kinds)
        numbers = sorted(row.number for row in of_kind if chosen.takes_tool_of(row))
        wanted = set(numbers[on_page])
        rows = _unmarked(row for row in stored.rows() if row.number in wanted)
        return RowPage(rows, first, len(numbers))
    pattern = Pattern(query.text)
    search = Search(pattern, chosen.kinds)
    found = [line for line in search.lines(stored) if chosen.takes_tool_of(line.row)]
    lines = {line.row.number: line.text for line in found[on_page]}
    matching = (row for row in stored.candidates(pattern) if row.number in lines)
    rows = [(row, _marked(lines[row.number], pattern)) for row in matching]
    return RowPage(rows, first, len(found))


def page_of(number: int) -> int:
    """Return the first row of the page that holds this one."""
    return (number - 1) // ROWS_PER_PAGE * ROWS_PER_PAGE + 1


def latest_rows(stored: StoredTranscript) -> list[Row]:
    return list(stored.rows(_last_row(stored) - LATEST_ROWS + 1))


def _last_row(stored: StoredTranscript) -> int:
    with open(stored.path, "rb") as file:
        seek_row(file, sys.maxsize)
        return max((row.number for row in parse_rows(file.read(), stored.name)), default=0)


def _unmarked(rows: Iterable[Row]) -> list[tuple[Row, Excerpt | None]]:
    return [(row, None) for row in rows]


def _marked(line: str, pattern: Pattern) -> Excerpt | None:
    found = pattern.find(line)
    return Excerpt(line[: found.start()], found[0], line[found.end() :]) if found else None
