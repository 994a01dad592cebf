"""Agents side by side within a repository or a task list, and totals by day or week."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from gitaudit.report.model import Iteration, Run, Tally, tally

SCOPES = ("repository", "task list")
PERIODS = {"day": 1, "week": 7}


class Standing(NamedTuple):
    scope: str | None
    """None where the records do not name their task list."""
    agent: str
    runs: int
    tally: Tally


class Period(NamedTuple):
    start: date
    tally: Tally


def standings(runs: Iterable[Run], by: str) -> list[Standing]:
    """Within each scope, the agent with the most tasks done comes first."""
    members: dict[tuple[str | None, str], list[Iteration]] = {}
    for run in runs:
        for iteration in run.iterations:
            source = iteration.record.source
            scope = (
                run.repository if by == "repository" else source and f"{run.repository}: {source}"
            )
            members.setdefault((scope, iteration.record.agent), []).append(iteration)
    found = [
        Standing(*key, len({each.record.run for each in iterations}), tally(iterations))
        for key, iterations in members.items()
    ]
    return sorted(found, key=lambda each: (not each.scope, each.scope, -each.tally.tasks_done))


def periods(runs: Iterable[Run], by: str) -> list[Period]:
    """Each local day, or week from Monday, in which an iteration ended; the oldest first."""
    members: dict[date, list[Iteration]] = {}
    for run in runs:
        for iteration in run.iterations:
            day = date.fromtimestamp(iteration.ended)
            members.setdefault(day - timedelta(day.weekday() % PERIODS[by]), []).append(iteration)
    return [Period(start, tally(members[start])) for start in sorted(members)]


def latest(found: list[Period], by: str, count: int) -> list[Tally | None]:
    """Up to `count` periods in a row that end with the newest; None for an idle one."""
    tallies, step = dict(found), PERIODS[by]
    span = (found[-1].start - found[0].start).days // step + 1 if found else 0
    return [
        tallies.get(found[-1].start - timedelta(back * step))
        for back in reversed(range(min(span, count)))
    ]
