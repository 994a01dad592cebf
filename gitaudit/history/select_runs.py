"""Turns `--run` and `--last` into a set of runs and the window of time that they span."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.address import LATEST, find_run, latest_run, matching_runs, only_run
from gitaudit.history.query import count_recorded, find_records, iterations_among
from gitaudit.history.selection import Selection
from gitaudit.history.window import OLDER_IN_A_ROW, Tips
from gitaudit.util.times import END_OF_TIME


class SelectedRuns(NamedTuple):
    runs: set[str]
    window: Selection
    left_out: int
    """How many iterations the other runs hold."""


def select_runs(repos: Sequence[tuple[Repo, Tips]], selection: Selection) -> SelectedRuns:
    """Return the runs that `--run` or `--last` selects."""
    is_latest = (selection.run or "").lower() == LATEST
    runs, search = _latest(repos) if is_latest else _search(repos, selection)
    dates = [date for run in runs for date in search.dates.get(run, ())]
    until = selection.until
    if selection.run and dates and not is_latest:
        until = max(dates) if until is None else min(until, max(dates))
    since = max(selection.since or 0, min(dates, default=END_OF_TIME))
    left_out = search.unread + sum(run not in runs for run, _ in search.iterations)
    return SelectedRuns(runs, selection._replace(since=since, until=until), left_out)


class _RunSearch:
    """Reads records, newest first, until the selected runs are well behind."""

    def __init__(self, repos: Sequence[tuple[Repo, Tips]], selection: Selection) -> None:
        self.dates: dict[str, list[int]] = {}
        self.iterations: set[tuple[str, int]] = set()
        self.matching: set[str] = set()
        """The runs with an iteration that passes the filters."""
        self.unread = 0
        """How many commits with a record were only counted, which git does more quickly."""
        for repo, tips in repos:
            self._read(repo, tips, selection)

    def _read(self, repo: Repo, tips: Tips, selection: Selection) -> None:
        wanted: set[str] = set()
        commits: set[str] = set()
        streak = 0
        records = find_records(repo, tips.revisions, selection.run or "", with_closing=True)
        with closing(records):
            for commit, date, record in records:
                commits.add(commit)
                if selection.run or selection.includes(date):
                    self.dates.setdefault(record.run, []).append(date)
                    if not iterations_among([record]):
                        continue
                    self.iterations.add((record.run, record.iteration))
                    if selection.run or selection.matches(record.task, record.agent, record.status):
                        self.matching.add(record.run)
                        if len(wanted) < (selection.last or 0):
                            wanted.add(record.run)
                if selection.since is None:
                    is_behind = len(wanted) == selection.last and record.run not in wanted
                else:
                    is_behind = date < selection.since and not selection.run
                streak = streak + 1 if is_behind else 0
                if streak > OLDER_IN_A_ROW:
                    break
        if selection.run or (streak > OLDER_IN_A_ROW and selection.since is None):
            self.unread += count_recorded(repo, tips.revisions) - len(commits)


def _search(
    repos: Sequence[tuple[Repo, Tips]], selection: Selection
) -> tuple[set[str], _RunSearch]:
    search = _RunSearch(repos, selection)
    if not selection.run:
        oldest_first = sorted(search.matching, key=lambda run: (max(search.dates[run]), run))
        return set(oldest_first[-(selection.last or 0) :]), search
    if matches := matching_runs(selection.run, search.matching):
        return {only_run(selection.run, matches)}, search
    # It is another kind of address, or a run that has recorded nothing yet.
    run = find_run([repo for repo, _ in repos], selection.run)
    return {run}, _RunSearch(repos, selection._replace(run=run))


def _latest(repos: Sequence[tuple[Repo, Tips]]) -> tuple[set[str], _RunSearch]:
    latest = latest_run([repo for repo, _ in repos])
    # It is nearly always the last run in history, which is found without searching all of it.
    runs, search = _search(repos, Selection(last=1))
    if latest is None or runs == {latest}:
        return runs, search
    return {latest}, _RunSearch(repos, Selection(run=latest))
