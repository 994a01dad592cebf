"""Finds work that counts as done but deserves a second look."""

from collections.abc import Iterator, Sequence

from gitaudit.report.model import Finding, FindingKind, Iteration, Run
from gitaudit.util.grouping import grouped
from gitaudit.util.text import listed

FEWEST_PEERS = 4
LARGE_LINES = 1000
LARGE_FACTOR = 5
HUGE_LINES = 3000
COST_FACTOR = 4
COST_EXCESS_USD = 0.5


def find_quality_problems(runs: Sequence[Run]) -> Iterator[Finding]:
    for run in runs:
        yield from _not_restored(run)
        yield from _unchecked(run)
    iterations = [iteration for run in runs for iteration in run.iterations]
    yield from _large_diffs([iteration for iteration in iterations if iteration.done])
    by_model = grouped(iterations, lambda each: (each.record.agent, each.record.model))
    for peers in by_model.values():
        yield from _cost_outliers(peers)


def _not_restored(run: Run) -> Iterator[Finding]:
    for iteration in run.iterations:
        if files := iteration.record.not_restored:
            message = f"{iteration.record.task} overwrote or deleted your {listed(files)}"
            evidence = "Git holds no copy. The log entry says where yours is, if it was saved."
            yield Finding.about(iteration, FindingKind.NOT_RESTORED, message, evidence)


def _unchecked(run: Run) -> Iterator[Finding]:
    unchecked = [
        iteration
        for iteration in run.iterations
        if iteration.done and not (iteration.record.checks and iteration.record.checks.total)
    ]
    if unchecked:
        tasks = [iteration.record.task for iteration in unchecked]
        if len(tasks) == 1:
            message = f"{tasks[0]} was done with no checks"
            evidence = ""
        else:
            message = f"{len(tasks)} tasks were done with no checks"
            evidence = ", ".join(tasks[:8]) + (" …" if len(tasks) > 8 else "")
        command = 'gitaudit run --check "COMMAND"'
        yield Finding.about(unchecked[-1], FindingKind.NO_CHECKS, message, evidence, command)


def _large_diffs(done: Sequence[Iteration]) -> Iterator[Finding]:
    sizes = [(iteration, iteration.diff.written) for iteration in done if iteration.diff]
    usual = _median([size for _, size in sizes]) if len(sizes) >= FEWEST_PEERS else None
    limit = HUGE_LINES if usual is None else max(LARGE_LINES, LARGE_FACTOR * usual)
    for iteration, size in sizes:
        if size >= limit:
            message = f"{iteration.record.task} changed {size:,} lines"
            evidence = "" if usual is None else f"The median task changed {usual:,}."
            yield Finding.about(iteration, FindingKind.LARGE_DIFF, message, evidence)


def _cost_outliers(peers: Sequence[Iteration]) -> Iterator[Finding]:
    costs = [(iteration, iteration.cost_usd) for iteration in peers if iteration.cost_usd]
    # An attempt that was cut short costs little, and would make an ordinary one look costly.
    whole = [cost for each, cost in costs if each.done or each.failed]
    if len(whole) < FEWEST_PEERS:
        return
    usual = _median(whole)
    for iteration, cost in costs:
        if cost >= max(COST_FACTOR * usual, usual + COST_EXCESS_USD):
            message = f"An attempt at {iteration.record.task} cost ${cost:,.2f}"
            evidence = f"That is {cost / usual:.0f}× the median, ${usual:,.2f}."
            yield Finding.about(iteration, FindingKind.COST_OUTLIER, message, evidence)


def _median(values: Sequence[float]) -> float:
    """Return the lower median. Importing `statistics` takes as long as a night's report."""
    return sorted(values)[(len(values) - 1) // 2]


def no_change(iteration: Iteration) -> Finding:
    message = f"{iteration.record.task} was done with no change"
    return Finding.about(iteration, FindingKind.NO_CHANGE, message, iteration.record.reason or "")
