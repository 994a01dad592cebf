"""The base class of table screens, which sort, filter and export their rows."""

import operator
import os
import re
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from rich.cells import cell_len
from rich.text import Text

from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import parse_duration
from gitaudit.views.explorer.core.session import Key, Screen, Session
from gitaudit.views.output import csv_text

RowT = TypeVar("RowT")
_COMPARISONS = {">": operator.gt, "<": operator.lt}


@dataclass
class TableColumn(Generic[RowT]):
    title: str
    value: Callable[[RowT], Any]
    """For sorting, filtering and export; None if it is not known."""
    show: Callable[[RowT], str | Text] | None = None
    unit: str = ""
    """What a number counts, for the CSV's header."""
    number: bool = False
    narrowest: int | None = None
    """How far it may be cut when room is short."""
    optional: bool = False
    marks: Callable[[RowT], tuple[bool, bool] | None] | None = None
    """Whether a cost is estimated and whether it is partial, which an export gives in columns."""

    def cell(self, row: RowT) -> Text:
        value = self.value(row)
        if value is None:
            return Text("–", "dim")
        if self.show:
            shown = self.show(row)
        elif self.number:
            shown = f"{value:,}"
        else:
            shown = value
        return shown if isinstance(shown, Text) else Text(one_line(shown))

    def filter_text(self, row: RowT) -> str:
        """Return the text that a filter searches: the cell, and the full value that it shortens."""
        value = self.value(row)
        return f"{self.cell(row).plain} {value if isinstance(value, str) else ''}"


def matcher(columns: Sequence[TableColumn[RowT]], query: str) -> Callable[[RowT], bool]:
    """Return a test that a row matches every term, such as `claude`, `-complete` or `cost>5`."""
    tests = [_term_test(columns, word) for word in query.casefold().split()]
    return lambda row: all(test(row) for test in tests)


def _term_test(columns: Sequence[TableColumn[RowT]], word: str) -> Callable[[RowT], bool]:
    if re.match("-[^-]", word):
        test = _term_test(columns, word[1:])
        return lambda row: not test(row)
    if parts := re.fullmatch(r"([a-z/]+)([:<>])(.+)", word):
        name, sign, word = parts.groups()
        named = [column for column in columns if column.title.startswith(name)]
        if not named:
            titles = ", ".join(column.title for column in columns)
            raise GitauditError(f"no column {name!r}", f"Use one of: {titles}.")
        columns = [min(named, key=lambda column: len(column.title))]
        if sign in _COMPARISONS:
            return _comparison(columns[0], sign, word)
    return lambda row: any(word in column.filter_text(row).casefold() for column in columns)


def _comparison(column: TableColumn[RowT], sign: str, word: str) -> Callable[[RowT], bool]:
    bound: str | float = word.upper()
    if column.unit == "seconds":
        bound = parse_duration(word)
    elif column.number:
        if not re.fullmatch(r"\$?\d{1,15}(\.\d+)?%?", word):
            raise GitauditError(f"{word!r} is not a number", f"Write it like {column.title}>5.")
        bound = float(word.strip("$%"))
    compare = _COMPARISONS[sign]
    return lambda row: (value := column.value(row)) is not None and compare(value, bound)


_GAP = 2


def next_of(choices: Sequence[str], chosen: str) -> str:
    """Return the choice after `chosen`, wrapping round at the end."""
    return choices[(choices.index(chosen) + 1) % len(choices)]


class TableScreen(Screen, Generic[RowT]):
    """A screen of rows and columns. `lines` holds the rows and their groups' headings."""

    def __init__(self, session: Session, columns: Sequence[TableColumn[RowT]]) -> None:
        super().__init__(session)
        self.columns = columns
        self.lines: list[RowT | Text] = []
        self._sorted_by: int | None = None
        self._descending = False
        self._filter = ""
        self._wanted_widths = [0] * len(columns)
        self._layout: list[tuple[int, int]] = []
        self._at_start = True
        self._row_to_reveal: Hashable = None

    def set_columns(self, columns: Sequence[TableColumn[RowT]]) -> None:
        if [each.title for each in columns] != [each.title for each in self.columns]:
            self.columns = columns
            self._wanted_widths = [0] * len(columns)
            self._sorted_by = None
            self._filter = ""

    def rows(self) -> Iterable[RowT]:
        raise NotImplementedError

    def identity(self, row: RowT) -> Hashable:
        """Return a key for a row, which keeps the cursor on it while others come and go."""
        raise NotImplementedError

    def grouped(self, rows: list[RowT]) -> Iterable[RowT | Text]:
        return rows

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def row(self) -> RowT | None:
        line = self.lines[self.cursor] if self.cursor < len(self.lines) else None
        return None if isinstance(line, Text) else line

    def keys(self) -> Sequence[Key]:
        return (
            Key("s", "sort by the next column", self._sort_by_next),
            Key("S", "reverse the order", self._reverse),
            Key("f", "filter: claude, -complete, task:US-04, cost>5", self._ask_filter),
            Key("e", "export these rows as CSV", self._ask_file),
        )

    def why_empty(self) -> str:
        if self._filter and not self.session.store.loading:
            return "No row passes the filter. Press f to change it."
        return super().why_empty()

    def state(self) -> str:
        return self._filter and f"filter: {self._filter}"

    def refresh(self) -> None:
        # Until the user moves, the cursor stays at the top while rows fill in above it.
        under_cursor = None if self.row is None or self._at_start else self.identity(self.row)
        under_cursor = self._row_to_reveal or under_cursor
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
        """Put the cursor on a row, even one that the filter hides or that is still loading."""
        self._row_to_reveal = identity
        self.refresh()
        if self._row_to_reveal and self._filter:
            self._set_filter("")

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self._at_start = False
        self._row_to_reveal = None

    def heading(self) -> Sequence[Text]:
        self._fit()
        return [self._joined(lambda index: Text(self._title(index), "bold"))]

    def line(self, index: int) -> Text:
        row = self.lines[index]
        if isinstance(row, Text):
            return row.copy()
        return self._joined(lambda index: self.columns[index].cell(row))

    def search_text(self, index: int) -> str:
        row = self.lines[index]
        if isinstance(row, Text):
            return row.plain
        return "  ".join(column.cell(row).plain for column in self.columns)

    def text(self) -> str:
        return self.search_text(self.cursor) if self.lines else ""

    def _title(self, index: int) -> str:
        title = self.columns[index].title
        if index != self._sorted_by:
            return title
        return title + ("↓" if self._descending else "↑")

    def _fit(self) -> None:
        """Choose the columns' widths from the rows near the cursor.

        A column never shrinks back, so that the table holds still while it scrolls.
        """
        near = self.lines[max(self.cursor - 2 * self.height, 0) : self.cursor + 2 * self.height]
        rows = [row for row in near if not isinstance(row, Text)]
        for index, column in enumerate(self.columns):
            cells = [self._title(index), *(column.cell(row).plain for row in rows)]
            self._wanted_widths[index] = max(self._wanted_widths[index], *map(cell_len, cells))
        widths = dict(enumerate(self._wanted_widths))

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
        self.cursor = 0
        self._at_start = True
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
        if not self.session.store.is_loaded:
            raise GitauditError("history is not all read yet", "Press Enter again when it is.")
        rows = [row for row in self.lines if not isinstance(row, Text)]
        header = [f"{column.title} {column.unit}".strip() for column in self.columns]
        values = [[column.value(row) for column in self.columns] for row in rows]
        for column in self.columns:
            if column.marks:
                header += [f"{column.title} estimated", f"{column.title} partial"]
                for row, line in zip(rows, values, strict=True):
                    line += column.marks(row) or (None, None)
        path = Path(os.path.expanduser(name.strip())).absolute()
        with path.open("x", encoding="utf-8", newline="") as file:
            file.write(csv_text(header, values))
        self.session.say(f"Wrote {counted(len(rows), 'row')} to {path}")
