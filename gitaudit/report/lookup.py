"""Finds what a word names: a run, an iteration, a task or a commit."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.address import latest_run
from gitaudit.history.query import Listed, list_iterations
from gitaudit.history.selection import Selection
from gitaudit.history.window import find_tips
from gitaudit.report.build import read_commits_report, read_report
from gitaudit.report.model import Report
from gitaudit.runs import folders
from gitaudit.transcripts.stored import LATEST
from gitaudit.util.errors import GitauditError


class Found(NamedTuple):
    kind: str
    """`run`, `iteration`, `task` or `commit`."""
    name: str
    report: Report
    """Holds only what was asked for."""


def look_up(repo: Repo, target: str) -> Found:
    """A task's id comes first, then a run's, then a revision. `latest` is the newest run."""
    target, tips = target.strip(), find_tips(repo).revisions
    if not target or "\n" in target:
        raise GitauditError(f"{target!r} names nothing", "Give a run, a task or a commit.")
    address = re.fullmatch(r"([\w.-]+)(?:/(\d{1,9}))?", target)
    prefix, number = address.groups() if address else (target, None)
    if prefix.lower() == LATEST:
        prefix = latest_run(repo) or prefix
    listed = list_iterations(repo, tips, prefix)
    if attempts := [each for each in listed if each.record.task.casefold() == target.casefold()]:
        task = attempts[0].record.task
        return Found("task", task, _report_of(repo, attempts, Selection(task=task)))
    runs = [
        each.record.run
        for each in listed[::-1]
        if each.record.run.lower().startswith(prefix.lower())
    ]
    commit = None if target.startswith("-") else repo.resolve(target)
    if runs and not (commit and len(set(runs)) > 1):
        [run] = Selection(run=prefix).pick_runs(runs)
        if number is None:
            return Found("run", run, read_report([repo], Selection(run=run)))
        return _iteration(
            repo, run, int(number), [each for each in listed if each.record.run == run]
        )
    if commit:
        report = read_commits_report(repo, [commit], Selection())
        iterations = [each for run in report.all_runs for each in run.iterations]
        if len(iterations) == 1:
            return Found("iteration", iterations[0].address, report)
        return Found("commit", commit, report)
    for run in reversed(folders.list_runs(repo.common_dir)):
        if run.startswith(prefix.lower()):
            _refuse_if_unrecorded(repo, run, int(number) if number else None)
    tasks = {each.record.task for each in list_iterations(repo, tips, options=["--max-count=2000"])}
    near = "".join(f"Did you mean {task}? " for task in get_close_matches(target.upper(), tasks, 1))
    raise GitauditError(
        f"{target} is no run, task, iteration or commit in {repo.folder}",
        f"{near}`gitaudit runs` lists the runs, and `gitaudit tasks` the tasks.",
    )


def _iteration(repo: Repo, run: str, number: int, listed: list[Listed]) -> Found:
    copies = [each for each in listed if each.record.iteration == number]
    if not copies:
        _refuse_if_unrecorded(repo, run, number)
        last = max(each.record.iteration for each in listed)
        raise GitauditError(
            f"run {run} has no record of iteration {number}; its last is {last}",
            f"See them with `gitaudit show {run}`.",
        )
    report = _report_of(repo, copies, Selection())
    # A squash holds its neighbours too.
    runs, unverified = (
        [
            each._replace(iterations=wanted)
            for each in group
            if (wanted := [one for one in each.iterations if one.record[:2] == (run, number)])
        ]
        for group in (report.runs, report.unverified)
    )
    return Found("iteration", f"{run}/{number}", report._replace(runs=runs, unverified=unverified))


def _refuse_if_unrecorded(repo: Repo, run: str, number: int | None) -> None:
    begun = folders.list_iterations(repo.common_dir, run)
    if begun and (number is None or number in begun):
        address = f"{run}/{number}" if number else run
        raise GitauditError(
            f"{address} began here, but no branch holds its record yet",
            f"Read its transcript with `gitaudit outline {address}`.",
        )


def _report_of(repo: Repo, listed: list[Listed], selection: Selection) -> Report:
    return read_commits_report(repo, list(dict.fromkeys(each.commit for each in listed)), selection)
