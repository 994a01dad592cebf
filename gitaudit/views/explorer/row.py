"""One row of a transcript: as a line of the tree, and in full."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from gitaudit.transcripts.format import Row
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import Line
from gitaudit.util.text import one_line
from gitaudit.views.explorer import cells
from gitaudit.views.explorer.folds import is_branch
from gitaudit.views.explorer.pager import Pager, paragraphs
from gitaudit.views.explorer.target import Target
from gitaudit.views.formatting import dotted
from gitaudit.views.transcript.row_text import (
    QUIET_KINDS,
    cost_of,
    row_body,
    row_colour,
    row_facts,
    time_of,
)

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session

_BEFORE_MATCH = 80


def row_line(line: Line, hidden: int) -> Text:
    row, event = line.row, line.row.event
    style = row_colour(row) or ("dim" if event.kind in QUIET_KINDS else "")
    words = line.text.removeprefix(event.tool).lstrip() if event.kind == "tool_call" else line.text
    if is_branch(row) or hidden:
        label = f"▸ {event.kind} +{hidden:,} " if hidden else f"▾ {event.kind} "
    elif event.kind == "tool_result":
        label = "│   ✗ " if event.failed else "│   ↳ "
    else:
        label = f"│ {one_line(event.tool) or event.kind} "
    is_plain = not (event.kind in QUIET_KINDS or event.failed)
    return Text.assemble(
        (f"{time_of(row)} ", "blue"),
        (label, style),
        (dotted(words, cost_of(row)), "" if is_plain else style),
    )


def row_lines(row: Row, needle: Pattern | None = None) -> Iterator[Text]:
    """With a needle, from just before its first match."""
    yield Text(one_line(row_facts(row)), row_colour(row) or "dim")
    text = row_body(row)
    if needle and (found := needle.find(text)):
        start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - _BEFORE_MATCH)
        text = "…" * bool(start) + text[start:]
    yield from paragraphs(text)


class RowText(Pager):
    name = "row"
    hints = "/ search  c comment  r reply  y copy  Esc back"

    def __init__(self, session: "Session", target: Target, row: Row) -> None:
        super().__init__(session)
        self._target, self._row = target, row

    def target(self) -> Target:
        return self._target

    def text(self) -> str:
        return self._row.text

    def refresh(self) -> None:
        self.show(
            [*cells.review_details(self.session.library, self._target), *row_lines(self._row)]
        )
