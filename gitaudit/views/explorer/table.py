"""A screen of rows and columns that sorts, filters and exports what it shows."""

import os
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic

from rich.cells import cell_len
from rich.text import Text

from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, one_line
from gitaudit.views.explorer.columns import Column, Row, matcher
from gitaudit.views.explorer.view import Key, View
from gitaudit.views.spreadsheet import csv_text

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session

_GAP = 2


def next_of(choices: Sequence[str], chosen: str) -> str:
    """Going round at the end."""
    return choices[(choices.index(chosen) + 1) % len(choices)]


class Table(View, Generic[Row]):
    """`lines` holds the rows, and the headings of their groups."""

    def __init__(self, session: "Session", columns: Sequence[Column[Row]]) -> None:
        super().__init__(session)
        self.columns = columns
        self.lines: list[Row | Text] = []
        self._sorted_by: int | None = None
        self._descending = False
        self._filter = ""
        self._wanted = [0] * len(columns)
        self._layout: list[tuple[int, int]] = []
        self._untouched = True
        self._awaited: Hashable = None

    def rows(self) -> Iterable[Row]:
        raise NotImplementedError

    def identity(self, row: Row) -> Hashable:
        """What keeps the cursor on a row while others come and go."""
        raise NotImplementedError

    def grouped(self, rows: list[Row]) -> Iterable[Row | Text]:
        return rows

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def row(self) -> Row | None:
        line = self.lines[self.cursor] if self.cursor < len(self.lines) else None
        return None if isinstance(line, Text) else line

    def keys(self) -> Sequence[Key]:
        return (
            Key("s", "sort by the next column", self._sort_by_next),
            Key("S", "reverse the order", self._reverse),
            Key("f", "filter: claude, -complete, agent:codex, cost>5", self._ask_filter),
            Key("e", "export these rows as CSV", self._ask_file),
        )

    def why_empty(self) -> str:
        if self._filter and not self.session.library.loading:
            return "No row passes the filter. Press f to change it."
        return super().why_empty()

    def state(self) -> str:
        return self._filter and f"filter: {self._filter}"

    def refresh(self) -> None:
        # Until the user moves, the cursor stays at the top while rows fill in above it.
        under_cursor = None if self.row is None or self._untouched else self.identity(self.row)
        under_cursor = self._awaited or under_cursor
        rows = list(filter(matcher(self.columns, self._filter), self.rows()))
        if self._sorted_by is not None:
            value = self.columns[self._sorted_by].value
            known = [row for row in rows if value(row) is not None]
            unknown = [row for row in rows if value(row) is None]
            rows = sorted(known, key=value, reverse=self._descending) + unknown
        elif self._descending:
            rows.reverse()
        self.lines = list(self.grouped(rows))
        if under_cursor is not None:
            self._select(under_cursor)

    def _select(self, identity: Hashable) -> bool:
        for index, line in enumerate(self.lines):
            if not isinstance(line, Text) and self.identity(line) == identity:
                self.top += index - self.cursor
                self.move_to(index)
                return True
        return False

    def reveal(self, identity: Hashable) -> None:
        """Even a row that the filter hides, or that is still to be loaded."""
        self._awaited = identity
        self.refresh()
        if self._awaited and self._filter:
            self._set_filter("")

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self._untouched, self._awaited = False, None

    def heading(self) -> Sequence[Text]:
        self._fit()
        return [self._joined(lambda index: Text(self._title(index), "bold"))]

    def line(self, index: int) -> Text:
        row = self.lines[index]
        if isinstance(row, Text):
            return row.copy()
        return self._joined(lambda index: self.columns[index].cell(row))

    def searched(self, index: int) -> str:
        row = self.lines[index]
        if isinstance(row, Text):
            return row.plain
        return "  ".join(column.cell(row).plain for column in self.columns)

    def text(self) -> str:
        return self.searched(self.cursor) if self.lines else ""

    def _title(self, index: int) -> str:
        arrow = ("↓" if self._descending else "↑") * (index == self._sorted_by)
        return self.columns[index].title + arrow

    def _fit(self) -> None:
        """Only rows near the cursor are measured; columns never shrink back, so they hold still."""
        near = self.lines[max(self.cursor - 2 * self.height, 0) : self.cursor + 2 * self.height]
        rows = [row for row in near if not isinstance(row, Text)]
        for index, column in enumerate(self.columns):
            cells = [self._title(index), *(column.cell(row).plain for row in rows)]
            self._wanted[index] = max(self._wanted[index], *map(cell_len, cells))
        widths = dict(enumerate(self._wanted))

        def excess() -> int:
            return sum(widths.values()) + _GAP * (len(widths) - 1) - self.width

        def spare(index: int) -> int:
            return max(widths[index] - (self.columns[index].narrowest or widths[index]), 0)

        for index in reversed(range(len(self.columns))):
            if self.columns[index].optional and excess() > sum(map(spare, widths)) // 2:
                del widths[index]
        while excess() > 0 and spare(widest := max(widths, key=spare)):
            widths[widest] -= 1
        self._layout = list(widths.items())

    def _joined(self, cell_of: Callable[[int], Text]) -> Text:
        cells = []
        for index, width in self._layout:
            cell = cell_of(index)
            cell.truncate(width, overflow="ellipsis")
            cell.align("right" if self.columns[index].number else "left", width)
            cells.append(cell)
        return Text(" " * _GAP).join(cells)

    def _sort_by_next(self) -> None:
        shown = [index for index, _ in self._layout]
        after = -1 if self._sorted_by is None else self._sorted_by
        self._sorted_by = next((index for index in shown if index > after), None)
        self._descending = self._sorted_by is not None and self.columns[self._sorted_by].number
        self.start_over()

    def _reverse(self) -> None:
        self._descending = not self._descending
        self.start_over()

    def start_over(self) -> None:
        self.cursor, self._untouched = 0, True
        self.refresh()

    def _ask_filter(self) -> None:
        self.session.ask("Filter: ", self._set_filter, self._filter)

    def _set_filter(self, text: str) -> None:
        matcher(self.columns, text)
        self._filter = one_line(text)
        self.start_over()

    def _ask_file(self) -> None:
        # Not in the work tree, where a live loop would commit it.
        name = time.strftime(f"~/gitaudit-{self.name}-%Y%m%d-%H%M%S.csv")
        self.session.ask("Export to: ", self._export, name)

    def _export(self, name: str) -> None:
        if not self.session.library.is_read:
            raise GitauditError("history is not all read yet", "Press Enter again when it is.")
        rows = [row for row in self.lines if not isinstance(row, Text)]
        header = [f"{column.title} {column.unit}".strip() for column in self.columns]
        values = [[column.value(row) for column in self.columns] for row in rows]
        path = Path(os.path.expanduser(name.strip())).absolute()
        with path.open("x", encoding="utf-8", newline="") as file:
            file.write(csv_text(header, values))
        self.session.say(f"Wrote {counted(len(rows), 'row')} to {path}")
