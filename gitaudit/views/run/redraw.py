"""Redraws a few printed lines in place, so that old frames do not fill the scrollback."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

Printer = Callable[[], object]


@contextmanager
def redrawing() -> Iterator[Callable[[Printer], None]]:
    """Yield a function that shows what a printer prints, in place of what the last one did."""
    click.get_current_context().color = True  # or click would strip the styles that are captured
    console = Console(file=sys.stdout, highlight=False)
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:

        def redraw(printer: Printer) -> None:
            with redirect_stdout(io.StringIO()) as printed:
                printer()
            live.update(Text.from_ansi(printed.getvalue().rstrip("\n")), refresh=True)

        yield redraw
