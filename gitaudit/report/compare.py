"""Compares agents, models, tasks or days."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitaudit.report.model import Iteration, Report, Tally, tally

TREND_POINTS = 12

KEYS: dict[str, Callable[[Iteration], str]] = {
    "agent": lambda iteration: iteration.record.agent,
    "model": lambda iteration: iteration.record.model or "unknown",
    "task": lambda iteration: iteration.record.task,
    "day": lambda iteration: time.strftime("%Y-%m-%d", time.localtime(iteration.ended)),
}


class Group(NamedTuple):
    name: str
    tally: Tally
    trend: Sequence[Tally]
    """Its iterations in the order of time, in up to TREND_POINTS equal shares."""


def compare(report: Report, by: str) -> list[Group]:
    """Days and tasks in the order of time; agents and models with the busiest first."""
    members: dict[str, list[Iteration]] = {}
    for iteration in sorted(report.iterations, key=lambda each: each.ended):
        members.setdefault(KEYS[by](iteration), []).append(iteration)
    groups = [Group(name, tally(found), _trend(found)) for name, found in members.items()]
    if by in ("agent", "model"):
        groups.sort(key=lambda group: -group.tally.iterations)
    return groups


def _trend(iterations: Sequence[Iteration]) -> list[Tally]:
    count, points = len(iterations), min(TREND_POINTS, len(iterations))
    return [
        tally(iterations[count * point // points : count * (point + 1) // points])
        for point in range(points)
    ]
