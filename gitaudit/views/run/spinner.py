"""The two lines at the bottom of a terminal that say what the agent is doing now."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from gitaudit.runs.progress import Progress
from gitaudit.util.text import one_line, printable
from gitaudit.util.times import format_duration
from gitaudit.views.output import StyledLine
from gitaudit.views.run.event_lines import cost_so_far


@contextmanager
def spinner(progress: Progress) -> Iterator[Callable[[list[StyledLine]], None]]:
    """Redraw `progress` as it changes, and yield a function that prints lines above it."""
    console = Console(highlight=False)
    dots = Spinner("dots", style="cyan")

    def footer() -> Group:
        if progress.state != "running":
            return Group()
        rows = [
            Text.assemble("  ", dots.render(time.monotonic()), " ", _activity(progress)),  # type: ignore[arg-type]
            Text(f"    {one_line(progress.preview or '')}", "dim"),
        ]
        for row in rows:
            row.no_wrap = True
            row.overflow = "ellipsis"
        return Group(*rows)

    def show(lines: list[StyledLine]) -> None:
        if lines:
            live.refresh()  # or the footer below them would show what was true before
            console.print(Text("\n").join(map(_text, lines)))

    live = Live(get_renderable=footer, console=console, transient=True, refresh_per_second=12)
    live.start(refresh=True)
    try:
        yield show
    finally:
        with suppress(OSError):  # the terminal has gone
            live.stop()


def _text(line: StyledLine) -> Text:
    return Text.assemble(*((printable(text), style) for text, style in line))


def _activity(progress: Progress) -> Text:
    now = time.time()
    # The loop's thread changes `progress` meanwhile, so each fact is read once.
    started = progress.iteration_started
    until = progress.waiting_until
    stalled = progress.stalled_since
    text = Text.assemble((one_line(progress.step or "Working"), "bold"))
    if until:
        text.append(f" · {format_duration(max(until - now, 0))} to go")
    elif started:
        text.append(f" · {format_duration(max(now - started, 0))}")
    if progress.cost_usd is not None:
        text.append(f" · {cost_so_far(progress)} so far")
    if stalled:
        text.append(f" · silent for {format_duration(now - stalled)}", "yellow")
    return text
