"""Turns `--run` and `--last` into some runs and the window of time that they span."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.query import count_recorded, list_records
from gitaudit.history.selection import Selection
from gitaudit.history.window import OLDER_IN_A_ROW, Tips
from gitaudit.util.times import END_OF_TIME


class Choice(NamedTuple):
    runs: set[str]
    window: Selection
    left_out: int
    """How many iterations the other runs hold."""


class _Seen:
    def __init__(self) -> None:
        self.dates: dict[str, list[int]] = {}
        self.iterations: set[tuple[str, int]] = set()
        self.matching: set[str] = set()
        self.unread = 0


def choose_runs(repos: Sequence[tuple[Repo, Tips]], selection: Selection) -> Choice:
    seen = _Seen()
    for repo, tips in repos:
        _look_through(repo, tips, selection, seen)
    oldest_first = sorted(seen.matching, key=lambda run: (max(seen.dates[run]), run))
    runs = set(selection.pick_runs(oldest_first))
    dates = [date for run in runs for date in seen.dates[run]] or [END_OF_TIME]
    ends = [
        end for end in (selection.until, max(dates) if selection.run else None) if end is not None
    ]
    window = selection._replace(
        since=max(selection.since or 0, min(dates)), until=min(ends, default=None)
    )
    return Choice(runs, window, seen.unread + sum(run not in runs for run, _ in seen.iterations))


def _look_through(repo: Repo, tips: Tips, selection: Selection, seen: _Seen) -> None:
    """Newest first, until the wanted runs lie well behind. Git counts the rest more quickly."""
    wanted: set[str] = set()
    commits: set[str] = set()
    streak = 0
    with closing(list_records(repo, tips.revisions, selection.run or "")) as listing:
        for commit, date, record in listing:
            commits.add(commit)
            if selection.run or selection.holds(date):
                seen.dates.setdefault(record.run, []).append(date)
                if record.only_closes:
                    continue
                seen.iterations.add((record.run, record.iteration))
                if selection.run or selection.matches(record.task, record.agent, record.status):
                    seen.matching.add(record.run)
                    if len(wanted) < (selection.last or 0):
                        wanted.add(record.run)
            if selection.since is None:
                behind = len(wanted) == selection.last and record.run not in wanted
            else:
                behind = date < selection.since and not selection.run
            streak = streak + 1 if behind else 0
            if streak > OLDER_IN_A_ROW:
                break
    if selection.run or (streak > OLDER_IN_A_ROW and selection.since is None):
        seen.unread += count_recorded(repo, tips.revisions) - len(commits)
