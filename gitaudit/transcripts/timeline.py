"""A transcript as a sequence of steps, each with the time that it took."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitaudit.agents.steps import step_of
from gitaudit.transcripts.format import Row


class Span(NamedTuple):
    step: str
    start: float
    seconds: float
    row: int
    """The row that began it."""
    text: str


def spans(rows: Iterable[Row]) -> Iterator[Span]:
    """Yield the steps in order. Each lasts until the next begins, or until the last row."""
    current = None
    now = 0.0
    for row in rows:
        now = max(now, row.event.time or now)
        step = step_of(row.event) or (current.step if current else "Thinking")
        if current is None or step != current.step:
            if current:
                yield current._replace(seconds=now - current.start)
            after = "after: " if row.event.kind == "tool_result" else ""
            current = Span(step, now, 0.0, row.number, after + row.brief)
    if current:
        yield current._replace(seconds=now - current.start)
