"""Styled lines, JSON and CSV, for commands that need no layout and so need not load rich."""

import csv
import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from gitaudit.util.text import one_line, printable

SCHEMA = 1
_PROGRESS_DELAY_SECONDS = 0.5
_REDRAW_SECONDS = 0.1

StyledText = tuple[str, str]
"""Text and its style, as `paint` takes them."""
StyledLine = list[StyledText]


def paint(text: str, style: str) -> str:
    """Return text in a style: a colour, `dim`, `bold`, `match`, or "" for none."""
    if not style or os.environ.get("NO_COLOR"):
        return text
    if style == "match":
        return click.style(text, bold=True, reverse=True)
    if style == "bold":
        return click.style(text, bold=True)
    return click.style(text, dim=True) if style == "dim" else click.style(text, fg=style)


def say(text: str = "", colour: str | None = None, *, err: bool = False) -> None:
    """Print text, removing anything in it that could act on the terminal."""
    click.echo(paint(printable(text), colour or ""), err=err)


def fitted(text: str, columns: int) -> str:
    """Cut text to fit `columns`, of which a Chinese letter or an emoji takes two."""
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= columns else set_cell_size(text, columns - 1).rstrip() + "…"


def print_json(document: Mapping[str, object]) -> None:
    click.echo(json.dumps({"schema": SCHEMA, **document}))


@contextmanager
def progress_line(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws progress once the work has taken a while."""
    next_draw = time.monotonic() + _PROGRESS_DELAY_SECONDS if sys.stderr.isatty() else float("inf")
    has_drawn = False

    def show(done: int, total: int) -> None:
        nonlocal next_draw, has_drawn
        if (now := time.monotonic()) >= next_draw:
            next_draw = now + _REDRAW_SECONDS
            has_drawn = True
            click.echo(f"\r{title} {done:,} of {total:,}\x1b[K", err=True, nl=False)

    try:
        yield show
    finally:
        if has_drawn:
            click.echo("\r\x1b[K", err=True, nl=False)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return CSV in which no text can become a formula in a spreadsheet.

    None becomes an empty cell, and numbers stay numbers.
    """
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_csv_cell, row) for row in rows)
    return output.getvalue()


def print_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Print these fields of each row, under their names."""
    click.echo(csv_text(columns, (map(row.get, columns) for row in rows)), nl=False)


def _csv_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
