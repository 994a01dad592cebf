"""Builds the report of one run, iteration, task or commit, for `gitaudit show`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.address import resolve
from gitaudit.history.selection import Selection
from gitaudit.report.build import read_commits_report, read_report
from gitaudit.report.model import Report, Run
from gitaudit.util.errors import GitauditError


class Found(NamedTuple):
    kind: Literal["run", "iteration", "task", "commit"]
    name: str
    report: Report
    """Holds only what was asked for."""


def look_up(repo: Repo, address: str) -> Found:
    """Return the report of what `address` names."""
    resolved = resolve(repo, address)
    name = resolved.name
    if resolved.kind == "commit":
        report = read_commits_report(repo, [name], Selection())
        iterations = [each for run in report.all_runs for each in run.iterations]
        if len(iterations) == 1:
            return Found("iteration", iterations[0].address, report)
        return Found("commit", name, report)
    if not resolved.records:
        raise GitauditError(
            f"{name} began here, but no branch holds its record yet",
            f"Read its transcript with `gitaudit outline {name}`.",
        )
    if resolved.kind == "run":
        return Found("run", name, read_report([repo], Selection(run=name)))
    commits = list(dict.fromkeys(each.commit for each in resolved.records))
    if resolved.kind == "task":
        return Found("task", name, read_commits_report(repo, commits, Selection(task=name)))
    # The commit may be a squash that holds other iterations too.
    name = str(resolved.locations[0].address._replace(row=None))
    report = read_commits_report(repo, commits, Selection())
    report = report._replace(
        runs=_only_iteration(report.runs, name), unverified=_only_iteration(report.unverified, name)
    )
    return Found("iteration", name, report)


def _only_iteration(runs: Sequence[Run], address: str) -> list[Run]:
    return [
        run._replace(iterations=wanted)
        for run in runs
        if (wanted := [each for each in run.iterations if each.address == address])
    ]
