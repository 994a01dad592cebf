"""Lays out tables and wrapped text for a terminal.

Rich's console would double the time that a report takes, so only its cell widths are used.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from gitaudit.util.text import one_line, printable
from gitaudit.views.output import StyledLine, StyledText, paint

WIDTH_OF_A_PIPE = 120
_NARROWEST_FLEXIBLE = 14
_WIDEST_FIXED = 44
_GAP = "  "
_BAR = "  │ "


class Column(NamedTuple):
    title: str
    right: bool = False
    flexible: bool = False
    """It takes the room that is left."""
    optional: int = 0
    """On a narrow screen, the columns with the highest number are dropped first."""
    min_width: int = 0


def screen_width() -> int:
    """Return the width to lay out for.

    Piped output most often ends in a pager, on the terminal that stderr goes to.
    """
    stderr_width = os.get_terminal_size(2).columns if os.isatty(2) else 0
    return max(shutil.get_terminal_size((stderr_width or WIDTH_OF_A_PIPE, 0)).columns, 40)


def print_lines(lines: Iterable[StyledLine]) -> None:
    """Print styled lines, removing anything in them that could act on the terminal."""
    coloured = sys.stdout.isatty()
    for line in lines:
        texts = ((printable(text), style) for text, style in line)
        spans = (paint(text, style) if coloured else text for text, style in texts)
        sys.stdout.write("".join(spans).rstrip() + "\n")


def wrapped(
    text: str, style: str, width: int, prefix: StyledText = ("", "")
) -> Iterator[StyledLine]:
    """Break text between words. `prefix` starts the first line and sets the others' indent."""
    indent = cell_len(prefix[0])
    room = max(width - indent, _NARROWEST_FLEXIBLE)
    line = ""
    for word in (part for whole in one_line(text).split(" ") for part in chop_cells(whole, room)):
        if line and cell_len(line) + 1 + cell_len(word) > room:
            yield [prefix, (line, style)]
            prefix = (" " * indent, "")
            line = ""
        line += f" {word}" if line else word
    yield [prefix, (line, style)]


def quoted(text: str, width: int) -> Iterator[StyledLine]:
    """Put every line behind a bar, so that none can pass for gitaudit's own output."""
    for line in printable(text).expandtabs(4).split("\n"):
        if cell_len(_BAR + line) <= width:
            yield [(_BAR, "dim"), (line, "")]
            continue
        indent = min(len(line) - len(line.lstrip()), width // 2)
        margin = (_BAR + " " * indent, "dim")
        yield from ([margin, part] for _, part in wrapped(line, "", width, margin))


def dotted_lines(parts: Iterable[StyledText], width: int, indent: str = "") -> Iterator[StyledLine]:
    """Join parts with dots, starting a new line where the next part would not fit."""
    line: StyledLine = []
    for text, style in parts:
        if not (text := one_line(text)):
            continue
        if line and length(line) + 3 + cell_len(text) <= width:
            line += [(" · ", "dim"), (text, style)]
        else:
            if line:
                yield line
            *whole, line = wrapped(text, style, width, (indent if line else "", ""))
            yield from whole
    yield line


def length(line: StyledLine) -> int:
    return sum(cell_len(text) for text, _ in line)


class Table:
    """Column widths for a set of rows, so that rows printed apart still line up.

    A column whose cells are all empty is left out. With no `width`, nothing is cut or dropped.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        rows: Sequence[Sequence[StyledLine]],
        width: int | None = None,
    ) -> None:
        self._columns = columns
        self._widths = {
            index: max(
                column.min_width, cell_len(column.title), *(length(row[index]) for row in rows)
            )
            for index, column in enumerate(columns)
            if any(row[index] for row in rows)
        }
        if width is not None:
            self._fit(width)

    def _fit(self, width: int) -> None:
        """Drop optional columns, then narrow the widest; flexible ones share what is left."""
        columns = self._columns
        wanted = {index: size for index, size in self._widths.items() if columns[index].flexible}
        for index, size in self._widths.items():
            narrowest = max(_NARROWEST_FLEXIBLE, columns[index].min_width)
            limit = narrowest if index in wanted else _WIDEST_FIXED
            self._widths[index] = min(size, limit)
        while self._spare(width) < 0:
            index = max(self._widths, key=lambda each: (columns[each].optional, self._widths[each]))
            if columns[index].optional:
                del self._widths[index]
            else:
                self._widths[index] -= 1
        for index in wanted.keys() & self._widths.keys():
            self._widths[index] = min(wanted[index], self._widths[index] + self._spare(width))

    def _spare(self, width: int) -> int:
        return width - sum(size + len(_GAP) for size in self._widths.values())

    def heading(self) -> StyledLine:
        return self.row([[(column.title, "dim")] for column in self._columns])

    def row(self, cells: Sequence[StyledLine]) -> StyledLine:
        line: StyledLine = []
        for index, size in self._widths.items():
            cell = _fitted(cells[index], size)
            padding = " " * (size - length(cell))
            if self._columns[index].right:
                line += [(_GAP + padding, ""), *cell]
            else:
                line += [(_GAP, ""), *cell, (padding, "")]
        return line


def table(
    columns: Sequence[Column], rows: Sequence[Sequence[StyledLine]], width: int
) -> Iterator[StyledLine]:
    """Yield a heading and the rows, indented and fitted to `width`."""
    sized = Table(columns, rows, width)
    yield sized.heading()
    yield from map(sized.row, rows)


def aligned(columns: Sequence[Column], rows: Sequence[Sequence[object]]) -> list[str]:
    """Return rows of values as plain, unindented lines, below a heading if there are titles."""
    cells = [[cell(value) for value in row] for row in rows]
    sized = Table(columns, cells)
    lines = [sized.row(row) for row in cells]
    if any(column.title for column in columns):
        lines.insert(0, sized.heading())
    return ["".join(text for text, _ in line).removeprefix(_GAP).rstrip() for line in lines]


def cell(text: object, style: str = "") -> StyledLine:
    """Return a value as a one-line cell, which is empty for None."""
    return [] if text is None or text == "" else [(one_line(str(text)), style)]


def _fitted(line: StyledLine, size: int) -> StyledLine:
    if length(line) <= size:
        return line
    fitted: StyledLine = []
    for text, style in line:
        room = size - 1 - length(fitted)
        if cell_len(text) > room:
            return [*fitted, (set_cell_size(text, room).rstrip() + "…", style)]
        fitted.append((text, style))
    return fitted
