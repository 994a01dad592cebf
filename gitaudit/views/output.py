"""Lines and JSON for commands that need no layout, and so need not load rich."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import click

from gitaudit.util.text import printable

SCHEMA = 1
_PATIENCE = 0.5
_REDRAW = 0.1


def paint(text: str, style: str) -> str:
    """`style` is a colour, `dim`, `bold`, `match` or nothing."""
    if not style or os.environ.get("NO_COLOR"):
        return text
    if style == "match":
        return click.style(text, bold=True, reverse=True)
    if style == "bold":
        return click.style(text, bold=True)
    return click.style(text, dim=True) if style == "dim" else click.style(text, fg=style)


def say(text: str = "", colour: str | None = None, *, err: bool = False) -> None:
    """Print text that may hold other people's words."""
    click.echo(paint(printable(text), colour or ""), err=err)


def fitted(text: str, columns: int) -> str:
    """Cut to `columns`, of which a Chinese letter or an emoji takes two."""
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= columns else set_cell_size(text, columns - 1).rstrip() + "…"


def print_json(document: Mapping[str, object]) -> None:
    click.echo(json.dumps({"schema": SCHEMA, **document}))


@contextmanager
def progress_line(title: str) -> Iterator[Callable[[int, int], None]]:
    """A function of done and total, which draws on a terminal once the work has taken a while."""
    first = due = time.monotonic() + _PATIENCE if sys.stderr.isatty() else float("inf")

    def show(done: int, total: int) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _REDRAW
            click.echo(f"\r{title} {done:,} of {total:,}\x1b[K", err=True, nl=False)

    try:
        yield show
    finally:
        if due != first:
            click.echo("\r\x1b[K", err=True, nl=False)
