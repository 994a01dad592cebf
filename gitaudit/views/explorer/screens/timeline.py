"""Where an iteration's time went: a total for each step, then the steps in order."""

import os
from collections.abc import Sequence
from functools import cached_property

from rich.text import Text

from gitaudit.transcripts.timeline import Span, Timeline
from gitaudit.util.text import one_line
from gitaudit.util.times import format_duration
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.screens.iteration_base import IterationScreen
from gitaudit.views.formatting import longest_first, percent

_STEP_WIDTH = 14
_COLOURS = {
    **dict.fromkeys(("Implementing", "Writing tests"), "green"),
    **dict.fromkeys(("Testing", "Linting", "Typechecking", "Verifying"), "cyan"),
    "Debugging": "red",
    "Waiting": "yellow",
}


class TimelineScreen(IterationScreen):
    """The totals come from the record, so any clone has them. The steps need the transcript."""

    name = "timeline"
    hints = "Enter go to the row  J K iteration  Esc back"
    _totals: Sequence[tuple[str, float]] = ()
    _spans: Sequence[Span] = ()
    _read_size = 0

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline()

    def __len__(self) -> int:
        return len(self._totals) + len(self._spans)

    def empty_message(self) -> str:
        if self.session.jobs.is_running(self):
            return "Loading…"
        return "The record has no steps, and this clone has no transcript of the iteration."

    def state(self) -> str:
        return "reading…" if self.session.jobs.is_running(self) and not self._spans else ""

    def refresh(self) -> None:
        store = self.session.store
        recorded = store.iteration(self.iteration)
        stored = store.stored(self.iteration)
        self._totals = longest_first(recorded and recorded.record.steps)
        size = os.path.getsize(stored.path) if os.path.exists(stored.path) else 0
        if size > self._read_size and not self.session.jobs.is_running(self):
            self._read_size = size
            timeline = self._timeline
            self.session.jobs.run(
                self, lambda: timeline.extend(stored.rows(timeline.next_row)), self._show_spans
            )

    def poll(self) -> None:
        self.refresh()

    def target(self) -> Target:
        span = self._span(self.cursor)
        return self.iteration._replace(row=span and span.row)

    def open(self) -> None:
        if span := self._span(self.cursor):
            self.session.choose_tab(0)
            self.session.screen.reveal(span.row)

    def line(self, index: int) -> Text:
        room = max(self.width // 4, 1)
        if span := self._span(index):
            first, last = self._spans[0], self._spans[-1]
            scale = room / ((last.start + last.seconds - first.start) or 1)
            offset = span.start - first.start
            bar = " " * min(int(offset * scale), room - 1) + _bar(span.seconds * scale)
            when = f"+{format_duration(offset)}"
            text = self.shortened(span.text)
            return _line(when, span.step, span.seconds, bar, room, text)
        step, seconds = self._totals[index]
        share = seconds / (sum(seconds for _, seconds in self._totals) or 1)
        return _line("total", step, seconds, _bar(share * room), room, percent(share))

    def _show_spans(self, found: list[Span]) -> None:
        self._spans = found

    def _span(self, index: int) -> Span | None:
        index -= len(self._totals)
        return self._spans[index] if 0 <= index < len(self._spans) else None


def _bar(columns: float) -> str:
    return "█" * round(columns) or "▏"


def _line(when: str, step: str, seconds: float, bar: str, room: int, text: str) -> Text:
    return Text.assemble(
        (f"{when:>8}  ", "bold" if when == "total" else "blue"),
        f"{one_line(step, _STEP_WIDTH):{_STEP_WIDTH}}{format_duration(seconds):>7}  ",
        (f"{bar[:room]:{room}}  ", _COLOURS.get(step, "blue")),
        one_line(text),
    )
