"""The live view of a run, which `run` and `follow` share: a spinner, plain lines or NDJSON."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Literal

from gitaudit.runs.progress import Progress, RunEvent
from gitaudit.util.text import printable
from gitaudit.views.output import StyledLine
from gitaudit.views.run.event_lines import lines_for

Mode = Literal["spinner", "plain", "ndjson"]
Listener = Callable[[RunEvent], None]


def choose_mode(ndjson: bool) -> Mode:
    if ndjson:
        return "ndjson"
    return "spinner" if sys.stdout.isatty() and os.environ.get("TERM") != "dumb" else "plain"


@contextmanager
def watcher(mode: Mode, *, outlive_reader: bool = True) -> Iterator[Listener]:
    """Yield a listener that draws each event on stdout.

    With `outlive_reader`, a closed pipe or terminal ends the drawing and not the run.
    """
    progress = Progress()
    with _screen(mode, progress) as show:

        def draw(event: RunEvent) -> None:
            if mode == "ndjson":
                return show([[(json.dumps(event), "")]])
            progress.add(event)
            if mode == "plain" and event["kind"] == "step":
                return show([[(f"  {progress.step}…", "")]])
            return show(lines_for(event, progress))

        def listen(event: RunEvent) -> None:
            try:
                draw(event)
            except OSError:
                if not outlive_reader:
                    raise
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

        yield listen


def _screen(
    mode: Mode, progress: Progress
) -> AbstractContextManager[Callable[[list[StyledLine]], None]]:
    if mode != "spinner":
        return nullcontext(_print_plain)
    from gitaudit.views.run.spinner import spinner

    return spinner(progress)


def _print_plain(lines: list[StyledLine]) -> None:
    if lines:
        texts = (printable("".join(text for text, _ in line)) for line in lines)
        print(*texts, sep="\n", flush=True)
