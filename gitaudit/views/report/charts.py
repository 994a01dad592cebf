"""Lays out a report's charts, in percent. The templates draw them with CSS."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitaudit.report.model import Iteration, Report, Run, seconds_by_step, tally
from gitaudit.util.times import END_OF_TIME, format_duration
from gitaudit.views.formatting import total_cost

MAX_BARS = 12
MAX_LANES = 30
_MAX_TICKS = 6
_ROOM_FOR_TICKS = 0.88  # a label further right would be cut off on a phone
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_TICK_STEPS = (
    *(1, 5, 15, 30),
    *(_MINUTE * count for count in (1, 2, 5, 15, 30)),
    *(_HOUR * count for count in (1, 2, 3, 6, 12)),
    *(_DAY * count for count in (1, 2, 7, 14, 30, 90, 365)),
)


class Block(NamedTuple):
    iteration: Iteration
    left: float
    width: float


class Timeline(NamedTuple):
    lanes: list[tuple[Run, list[Block]]]
    ticks: list[tuple[float, str]]


class Bar(NamedTuple):
    name: str
    value: str
    parts: Sequence[tuple[str, float]]
    """A status, or `step`, and its width."""


class Chart(NamedTuple):
    bars: list[Bar]
    total: int
    """How many bars there would be with room for all."""


def timeline(runs: Sequence[Run]) -> Timeline:
    """Lay out the newest runs on one time axis, a lane for each."""
    runs = runs[-MAX_LANES:]
    lanes = [list(_spans(run)) for run in runs]
    start = min(lane[0][1] for lane in lanes)
    length = max(lane[-1][2] for lane in lanes) - start or 1

    def block(iteration: Iteration, began: float, ended: float) -> Block:
        left = (began - start) / length
        width = (ended - began) / length
        return Block(iteration, round(100 * left, 3), round(100 * width, 3))

    blocks = ([block(*span) for span in lane] for lane in lanes)
    return Timeline(list(zip(runs, blocks, strict=True)), _ticks(start, length))


def _spans(run: Run) -> Iterator[tuple[Iteration, float, float]]:
    """Yield each iteration with its start and end, moved so that none overlap.

    A record's start is in whole seconds, so it can seem to come before the last one's end.
    """
    ended = 0.0
    for iteration in run.iterations:
        began = max(iteration.record.started, ended)
        ended = min(began + iteration.record.duration, END_OF_TIME)
        yield iteration, began, ended


def _ticks(start: float, length: float) -> list[tuple[float, str]]:
    step = next((step for step in _TICK_STEPS if length / step <= _MAX_TICKS), length / _MAX_TICKS)
    form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if length < _DAY else "%a %H:%M"
    first = start + -(start + time.localtime(start).tm_gmtoff) % step
    moments = [
        first + step * count
        for count in range(int((start + _ROOM_FOR_TICKS * length - first) // step) + 1)
    ]
    return [
        (
            round(100 * (moment - start) / length, 3),
            time.strftime(form if step < _DAY else "%d %b", time.localtime(moment)),
        )
        for moment in moments
    ]


def cost_chart(report: Report) -> Chart:
    """Return a bar for each of the costliest tasks, with a part for each attempt."""
    tasks: dict[tuple[str, str | None, str], list[Iteration]] = {}
    for run in report.runs:
        for each in run.iterations:
            tasks.setdefault((run.repository, *each.task_key), []).append(each)
    totals = {key: tally(attempts).cost_usd or 0 for key, attempts in tasks.items()}
    costliest = sorted(filter(totals.get, totals), key=lambda key: -totals[key])

    def bar(attempts: list[Iteration]) -> Bar:
        costs = ((each.result, each.cost_usd) for each in attempts)
        parts = [
            (status, round(100 * usd / totals[costliest[0]], 2)) for status, usd in costs if usd
        ]
        return Bar(attempts[0].record.task, total_cost(tally(attempts)), parts)

    return Chart([bar(tasks[key]) for key in costliest[:MAX_BARS]], len(costliest))


def step_chart(report: Report) -> Chart:
    steps = seconds_by_step(report.iterations)
    longest = max(steps.values(), default=0)
    bars = [
        Bar(step, format_duration(seconds), [("step", round(100 * seconds / longest, 2))])
        for step, seconds in steps.items()
    ]
    return Chart(bars[:MAX_BARS], len(bars))
