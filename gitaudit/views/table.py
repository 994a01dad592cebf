"""Lines and columns for a terminal. Rich's console would double the time that a report takes."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from gitaudit.util.text import one_line, printable
from gitaudit.views.output import paint

WIDTH_OF_A_PIPE = 120
_NARROWEST_FLEXIBLE, _WIDEST_FIXED = 14, 44
_BAR = "  │ "

Span = tuple[str, str]
"""Text and its style: a colour, `dim`, `bold` or nothing."""
Line = list[Span]


class Column(NamedTuple):
    title: str
    right: bool = False
    flexible: bool = False
    """It takes the room that is left."""
    optional: int = 0
    """On a narrow screen, the columns with the highest number go first."""


def screen_width() -> int:
    """A pipe most often ends in a pager, on the terminal that stderr goes to."""
    beyond_pipe = os.get_terminal_size(2).columns if os.isatty(2) else 0
    return max(shutil.get_terminal_size((beyond_pipe or WIDTH_OF_A_PIPE, 0)).columns, 40)


def print_lines(lines: Iterable[Line]) -> None:
    """Every span goes through `printable`, so none can act on the terminal."""
    coloured = sys.stdout.isatty()
    for line in lines:
        texts = ((printable(text), style) for text, style in line)
        spans = (paint(text, style) if coloured else text for text, style in texts)
        sys.stdout.write("".join(spans).rstrip() + "\n")


def wrapped(text: str, style: str, width: int, first: Span = ("", "")) -> Iterator[Line]:
    """Broken between words. Later lines are indented as far as `first` reaches."""
    indent = cell_len(first[0])
    room, line = max(width - indent, _NARROWEST_FLEXIBLE), ""
    for word in (part for whole in one_line(text).split(" ") for part in chop_cells(whole, room)):
        if line and cell_len(line) + 1 + cell_len(word) > room:
            yield [first, (line, style)]
            first, line = (" " * indent, ""), ""
        line += f" {word}" if line else word
    yield [first, (line, style)]


def quoted(text: str, width: int) -> Iterator[Line]:
    """Every line behind a bar, so that none can pass for gitaudit's own words."""
    for line in printable(text).expandtabs(4).split("\n"):
        if cell_len(_BAR + line) <= width:
            yield [(_BAR, "dim"), (line, "")]
            continue
        indent = min(len(line) - len(line.lstrip()), width // 2)
        margin = (_BAR + " " * indent, "dim")
        yield from ([margin, words] for _, words in wrapped(line, "", width, margin))


def flowed(parts: Iterable[Span], width: int, indent: str = "") -> Iterator[Line]:
    """Parts joined by dots, and broken between parts."""
    line: Line = []
    for text, style in parts:
        if not (text := one_line(text)):
            continue
        if line and length(line) + 3 + cell_len(text) <= width:
            line += [(" · ", "dim"), (text, style)]
        else:
            yield from [line] if line else ()
            *whole, line = wrapped(text, style, width, (indent if line else "", ""))
            yield from whole
    yield line


def length(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


class Table:
    """Sized once for all of its rows, so that parts of it may stand apart and still line up."""

    def __init__(self, columns: Sequence[Column], rows: Sequence[Sequence[Line]], width: int):
        self._columns = columns
        self._widths = {
            index: max(cell_len(column.title), *(length(row[index]) for row in rows))
            for index, column in enumerate(columns)
            if any(row[index] for row in rows)
        }
        flexible = [index for index in self._widths if columns[index].flexible]
        wanted = {index: self._widths[index] for index in flexible}
        for index, size in self._widths.items():
            self._widths[index] = min(
                size, _NARROWEST_FLEXIBLE if index in wanted else _WIDEST_FIXED
            )
        while self._spare(width) < 0:
            index = max(self._widths, key=lambda each: (columns[each].optional, self._widths[each]))
            if columns[index].optional:
                del self._widths[index]
            else:
                self._widths[index] -= 1
        for index in wanted.keys() & self._widths.keys():
            self._widths[index] = min(wanted[index], self._widths[index] + self._spare(width))

    def _spare(self, width: int) -> int:
        return width - sum(size + 2 for size in self._widths.values())

    def heading(self) -> Line:
        return self.row([[(column.title, "dim")] for column in self._columns])

    def row(self, cells: Sequence[Line]) -> Line:
        line: Line = []
        for index, size in self._widths.items():
            cell = _fitted(cells[index], size)
            padding = " " * (size - length(cell))
            if self._columns[index].right:
                line += [(f"  {padding}", ""), *cell]
            else:
                line += [("  ", ""), *cell, (padding, "")]
        return line


def table(columns: Sequence[Column], rows: Sequence[Sequence[Line]], width: int) -> Iterator[Line]:
    sized = Table(columns, rows, width)
    yield sized.heading()
    yield from map(sized.row, rows)


def cell(text: object, style: str = "") -> Line:
    """A column whose cells are all empty is left out."""
    return [] if text is None or text == "" else [(one_line(str(text)), style)]


def _fitted(line: Line, size: int) -> Line:
    if length(line) <= size:
        return line
    fitted: Line = []
    for text, style in line:
        room = size - 1 - length(fitted)
        if cell_len(text) > room:
            return [*fitted, (set_cell_size(text, room).rstrip() + "…", style)]
        fitted.append((text, style))
    return fitted
