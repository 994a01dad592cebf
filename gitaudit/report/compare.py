"""Groups iterations by agent, model, task, day or week, and totals each group."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from gitaudit.report.model import Iteration, Report, Run, Tally, tally
from gitaudit.review.notes import Label
from gitaudit.util.grouping import grouped

TREND_POINTS = 12

SCOPES = ("repository", "task list")
PERIODS = {"day": 1, "week": 7}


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
    """Its iterations, oldest first, totalled in up to TREND_POINTS equal parts."""


class Answers(NamedTuple):
    question: str
    """As it was last worded."""
    yes: int
    given: int


class AgentTotals(NamedTuple):
    scope: str | None
    """None where the records do not name their task list."""
    agent: str
    runs: int
    tally: Tally
    answers: Mapping[str, Answers]
    """What its iterations were labelled, by the checklist's question."""


class Period(NamedTuple):
    start: date
    tally: Tally


def compare(report: Report, by: str) -> list[Group]:
    """Return the groups for `--by`: days and tasks oldest first, the others busiest first."""
    in_order = sorted(report.iterations, key=lambda each: each.ended)
    groups = [
        Group(name, tally(members), _trend(members))
        for name, members in grouped(in_order, KEYS[by]).items()
    ]
    if by in ("agent", "model"):
        groups.sort(key=lambda group: -group.tally.iterations)
    return groups


def agent_totals(
    runs: Iterable[Run], by: str, labels_of: Callable[[Run, Iteration], Iterable[Label]]
) -> list[AgentTotals]:
    """Return each agent's totals per repository or task list, most tasks done first."""

    def key(pair: tuple[Run, Iteration]) -> tuple[str | None, str]:
        run, iteration = pair
        record = iteration.record
        if by == "repository":
            return run.repository, record.agent
        return record.source and f"{run.repository}: {record.source}", record.agent

    found = []
    pairs = ((run, iteration) for run in runs for iteration in run.iterations)
    for (scope, agent), members in grouped(pairs, key).items():
        run_ids = {run.id for run, _ in members}
        answers = _answers(label for member in members for label in labels_of(*member))
        total = tally([each for _, each in members])
        found.append(AgentTotals(scope, agent, len(run_ids), total, answers))
    return sorted(found, key=lambda each: (not each.scope, each.scope, -each.tally.tasks_done))


def _answers(labels: Iterable[Label]) -> dict[str, Answers]:
    by_question = grouped(sorted(labels, key=lambda each: each.time), lambda each: each.question)
    return {
        question: Answers(given[-1].text, sum(bool(each.answer) for each in given), len(given))
        for question, given in sorted(by_question.items())
    }


def periods(runs: Iterable[Run], by: str) -> list[Period]:
    """Return the totals of each local day, or week from Monday, oldest first."""

    def first_day(iteration: Iteration) -> date:
        day = date.fromtimestamp(iteration.ended)
        return day - timedelta(day.weekday() % PERIODS[by])

    members = grouped((iteration for run in runs for iteration in run.iterations), first_day)
    return [Period(start, tally(members[start])) for start in sorted(members)]


def recent_totals(found: list[Period], by: str, count: int) -> list[Tally | None]:
    """Return the totals of the last `count` periods in a row, with None for an idle one."""
    tallies = dict(found)
    step = PERIODS[by]
    span = (found[-1].start - found[0].start).days // step + 1 if found else 0
    return [
        tallies.get(found[-1].start - timedelta(back * step))
        for back in reversed(range(min(span, count)))
    ]


def _trend(iterations: Sequence[Iteration]) -> list[Tally]:
    count = len(iterations)
    points = min(TREND_POINTS, count)
    return [
        tally(iterations[count * point // points : count * (point + 1) // points])
        for point in range(points)
    ]
