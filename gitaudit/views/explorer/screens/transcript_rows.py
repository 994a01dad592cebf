"""A transcript's rows: which are folded away, how each is drawn, and one shown in full."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from gitaudit.transcripts.format import Row
from gitaudit.transcripts.paging import PagedRows, is_branch
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import BriefRow
from gitaudit.util.text import one_line
from gitaudit.views.explorer.core import cells
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.pager import PagerScreen, paragraphs
from gitaudit.views.explorer.core.session import Screen, Session
from gitaudit.views.formatting import dotted
from gitaudit.views.transcript.rows import (
    QUIET_KINDS,
    cost_of,
    row_body,
    row_colour,
    row_facts,
    speaker_mark,
    time_of,
)


class Folds:
    """The positions of the rows that are shown. A gap in `shown` is a folded branch."""

    def __init__(self, rows: PagedRows) -> None:
        self._rows = rows
        self._count = 0
        self.shown = array("L")

    def catch_up(self) -> None:
        """Show the rows that have arrived, which unfolds the last branch."""
        if self._rows.count != self._count:
            del self.shown[bisect_left(self.shown, self._rows.count + 1) :]
            self.shown.extend(range(self.shown[-1] + 1 if self.shown else 1, self._rows.count + 1))
            self._count = self._rows.count

    def hidden_below(self, index: int) -> int:
        following = self.shown[index + 1] if index + 1 < len(self.shown) else self._count + 1
        return following - self.shown[index] - 1

    def fold(self, number: int, branches: Sequence[int]) -> None:
        """Fold the branch that holds a row. `branches` numbers the rows that begin one."""
        after = bisect_right(branches, number)
        end = branches[after] if after < len(branches) else self._count + 1
        del self.shown[bisect_right(self.shown, branches[after - 1]) : bisect_left(self.shown, end)]

    def unfold_to(self, number: int) -> int:
        """Make sure that a row is shown, and return its line."""
        index = bisect_left(self.shown, number)
        if index and number not in self.shown[index : index + 1]:
            self.unfold(index - 1)
        return bisect_left(self.shown, number)

    def unfold_all(self) -> None:
        self.show_only(range(1, self._count + 1))

    def show_only(self, numbers: Iterable[int]) -> None:
        self.shown = array("L", (number for number in numbers if number <= self._count))

    def unfold(self, index: int) -> None:
        first = self.shown[index] + 1
        self.shown[index + 1 : index + 1] = array(
            "L", range(first, first + self.hidden_below(index))
        )


_BEFORE_MATCH = 80


def row_line(line: BriefRow, hidden: int) -> Text:
    """Draw a row as one line of the tree, with `hidden` rows folded under it."""
    row = line.row
    event = row.event
    style = row_colour(row) or ("dim" if event.kind in QUIET_KINDS else "")
    text = line.text.removeprefix(event.tool).lstrip() if event.kind == "tool_call" else line.text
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
        (speaker_mark(row), "magenta"),
        (dotted(text, cost_of(row)), "" if is_plain else style),
    )


def row_lines(row: Row, pattern: Pattern | None = None) -> Iterator[Text]:
    """Yield a row in full; with a pattern, from just before its first match."""
    yield Text(one_line(row_facts(row)), row_colour(row) or "dim")
    text = row_body(row)
    if pattern and (found := pattern.find(text)):
        start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - _BEFORE_MATCH)
        if start:
            text = "…" + text[start:]
    yield from paragraphs(text)


class RowScreen(PagerScreen):
    name = "row"
    hints = "/ search  c comment  r reply  y copy  Esc back"

    def __init__(self, session: Session, parent: Screen, row: Row) -> None:
        super().__init__(session)
        self._target = parent.target()
        self._address = parent.address()
        self._row = row

    def target(self) -> Target | None:
        return self._target

    def address(self) -> str | None:
        return self._address

    def text(self) -> str:
        return self._row.text

    def refresh(self) -> None:
        comments = cells.review_details(self.session.store, self._target) if self._target else ()
        self.show([*comments, *row_lines(self._row)])
