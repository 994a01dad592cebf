"""The table that `gitaudit runs` prints, and its JSON and CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from gitaudit.report.model import Report, Run, StartingRun
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import UNKNOWN, colour_of, local_time, state_name, total_cost
from gitaudit.views.output import StyledLine
from gitaudit.views.report import summary
from gitaudit.views.report.data import Json, csv_of, run_summary_json, starting_run_json
from gitaudit.views.table import Column, cell, table, wrapped

# Numbers sort with the largest first, and names from A to Z.
SORTS: dict[str, Callable[[Run], Any]] = {
    "date": lambda run: -run.started,
    "cost": lambda run: (run.tally.cost_usd is None, -(run.tally.cost_usd or 0)),
    "time": lambda run: -run.tally.seconds,
    "done": lambda run: -run.tally.tasks_done,
    "iterations": lambda run: -len(run.iterations),
    "agent": lambda run: run.agents,
    "status": lambda run: run.outcome,
}
_COLUMNS = (
    Column("run"),
    Column("repository"),
    Column("started", optional=4),
    Column("agent", optional=1),
    Column("model", optional=5),
    Column("branch", optional=2),
    Column("done", right=True),
    Column("tries", right=True, optional=3),
    Column("time", right=True, optional=1),
    Column("cost", right=True),
    Column("status"),
    Column("about", flexible=True, min_width=24),
)


def sorted_runs(report: Report, key: str, reverse: bool) -> list[Run]:
    """Return the runs in the order of `key`, with the unverified ones last."""
    return [
        run
        for group in (report.runs[::-1], report.unverified[::-1])  # the newer of equals first
        for run in sorted(group, key=SORTS[key], reverse=reverse)
    ]


def runs_lines(report: Report, runs: Sequence[Run], width: int) -> Iterator[StyledLine]:
    with_repository = len(report.sources) > 1
    rows = [_starting_row(run, with_repository) for run in report.starting[::-1]]
    rows += [_row(run, with_repository) for run in runs]
    if rows:
        yield from table(_COLUMNS, rows, width)
    else:
        for note in summary.nothing_found(report._replace(other_agents=[]), "run"):
            yield from wrapped(note, "", width)
    if left_out := summary.left_out(report._replace(findings_left_out=0)):
        yield from wrapped(left_out, "dim", width)


def _row(run: Run, with_repository: bool) -> list[StyledLine]:
    tally = run.tally
    verified = run.iterations[0].verified
    colour = colour_of(run.outcome if verified else "unverified")
    return [
        cell(run.id),
        cell(run.repository if with_repository else None),
        cell(local_time(run.started), "dim"),
        cell(", ".join(run.agents)),
        cell(", ".join(run.models), "dim"),
        cell(run.branch, "dim"),
        cell(tally.tasks_done),
        cell(tally.iterations),
        cell(format_duration(tally.seconds)),
        cell(total_cost(tally)),
        cell(("" if verified else "unverified, ") + summary.outcome(run), colour),
        cell(about(run)),
    ]


def _starting_row(run: StartingRun, with_repository: bool) -> list[StyledLine]:
    return [
        cell(run.id),
        cell(run.repository if with_repository else None),
        cell(local_time(run.started) if run.started else None, "dim"),
        cell(run.agent),
        cell(None),
        cell(run.branch, "dim"),
        cell(0),
        cell(0),
        cell(UNKNOWN),
        cell(UNKNOWN),
        cell(state_name(run.state), colour_of(run.state)),
        cell(_about(_first_title(run))),
    ]


def _first_title(run: StartingRun) -> dict[str, str]:
    return {run.task: run.title or ""} if run.task else {}


def about(run: Run) -> str:
    return _about(_titles(run))


def _titles(run: Run) -> dict[str, str]:
    """Return each task that the run tried, with its title."""
    return {task: max(each.title for each in attempts) for task, attempts in run.tasks.items()}


def _about(titles: Mapping[str, str]) -> str:
    return ", ".join(f"{task} {title}".strip() for task, title in titles.items())


def runs_json(report: Report, runs: Sequence[Run]) -> Iterator[Json]:
    """Yield the table's rows: first the runs that have recorded nothing."""
    for starting in report.starting[::-1]:
        yield starting_run_json(starting) | _row_json(_first_title(starting), verified=True)
    for run in runs:
        yield run_summary_json(run) | _row_json(_titles(run), run.iterations[0].verified)


def _row_json(titles: Mapping[str, str], verified: bool) -> Json:
    tasks = [{"id": task, "title": title or None} for task, title in titles.items()]
    return {"verified": verified, "about": _about(titles), "tasks": tasks}


def runs_csv(report: Report, runs: Sequence[Run]) -> str:
    columns = (
        "id",
        "repository",
        "branch",
        "agent",
        "model",
        "started",
        "ended",
        "stop",
        "tasks_left",
    )
    totals = ("tasks_done", "iterations", "seconds", "cost_usd", "unknown_cost", "cut", "verified")
    rows = (
        row | row["totals"] | {"agent": " ".join(row["agents"]), "model": " ".join(row["models"])}
        for row in runs_json(report, runs)
    )
    marks = ("cost_estimated", "cost_partial", "tasks_reverted", "live", "crashed")
    return csv_of((*columns, *totals, "about", *marks), rows)
