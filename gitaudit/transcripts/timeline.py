"""A transcript as a sequence of steps, each with the time that it took."""

from collections.abc import Iterable
from typing import NamedTuple

from gitaudit.agents.step_tracker import StepTracker
from gitaudit.agents.steps import step_of_check
from gitaudit.transcripts.checks import check_outputs
from gitaudit.transcripts.format import Row


class Span(NamedTuple):
    step: str
    start: float
    seconds: float
    row: int
    """The row that began it."""
    text: str


class Timeline:
    """The steps of a transcript, which may still be growing. They agree with the record's."""

    def __init__(self) -> None:
        self.next_row = 1
        self._tracker = StepTracker()
        self._last_kind = ""
        self._booked: list[Span] = []
        self._open: Span | None = None
        """The time since the last booking. A later row may give it to another step."""

    def extend(self, rows: Iterable[Row]) -> list[Span]:
        """Add the rows from `next_row` on, and return all the steps so far, in order."""
        for row in rows:
            self._add(row)
            self._last_kind = row.event.kind
            self.next_row = row.number + 1
        spans = list(self._booked)
        if self._open:
            _append(spans, self._open)
        return spans

    def _add(self, row: Row) -> None:
        finished = self._step_ended_by(row)
        after = "after: " if row.event.kind == "tool_result" else ""
        begun = Span(self._tracker.step, row.event.time or 0, 0, row.number, after + row.brief)
        if self._open is None:
            self._open = begun
            return
        start = self._open.start
        now = max(start + self._open.seconds, begun.start)
        step = finished or begun.step
        span = self._open if step == self._open.step else begun
        self._open = span._replace(step=step, start=start, seconds=now - start)
        if finished:
            _append(self._booked, self._open)
            self._open = begun._replace(start=now)

    def _step_ended_by(self, row: Row) -> str | None:
        """Return the step of the time before a row, if known. The loop writes some rows itself."""
        if row.event.kind == "summary":
            return self._tracker.step
        if row.event.kind == "prompt" and self._last_kind == "notice":
            return "Waiting"  # the agent is started again after an outage
        for check in check_outputs([row]):
            return "Verifying" if check.old_tests else step_of_check(check.command)
        return self._tracker.add(row.event)


def _append(spans: list[Span], span: Span) -> None:
    if spans and spans[-1].step == span.step:
        spans[-1] = spans[-1]._replace(seconds=spans[-1].seconds + span.seconds)
    else:
        spans.append(span)
