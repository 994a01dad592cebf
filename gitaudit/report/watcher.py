"""Keeps a report up to date with the runs that this clone is making."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.address import find_run
from gitaudit.history.selection import Selection
from gitaudit.report.build import read_report
from gitaudit.report.model import Report
from gitaudit.runs import folders
from gitaudit.runs.events import is_alive, read_progress
from gitaudit.runs.progress import Progress
from gitaudit.util.errors import GitauditError


class RunUpdate(NamedTuple):
    run: str
    progress: Progress
    alive: bool
    report: Report | None
    """Holds the run, if it may have made a commit since the last update."""


class RunWatcher:
    def __init__(self, repo: Repo, selection: Selection) -> None:
        self._repo = repo
        self._selection = selection
        self._settled: set[str] | None = None
        """The runs that will make no more commits."""
        self._iterations: dict[str, int] = {}

    def poll(self, recorded: Collection[str] | None) -> Iterator[RunUpdate]:
        """Yield an update for each live run, and for each local run that is not in `recorded`."""
        runs = folders.list_runs(self._repo.common_dir)
        if self._settled is None:
            self._settled = {run for run in runs if not is_alive(self._folder(run))}
        unrecorded = set() if recorded is None else set(runs).difference(recorded, self._iterations)
        for run in runs:
            if (run not in self._settled or run in unrecorded) and (
                update := self._read_update(run)
            ):
                if not update.alive:
                    self._settled.add(run)
                if self._is_selected(update):
                    yield update

    def _read_update(self, run: str) -> RunUpdate | None:
        alive = is_alive(self._folder(run))
        try:
            progress = read_progress(self._folder(run))
        except FileNotFoundError:  # it has only just made its folder, or was pruned
            return None
        is_over = run in (self._settled or ())
        is_stale = not alive or self._iterations.get(run) != progress.iterations
        self._iterations[run] = progress.iterations
        if is_over and progress.iteration is None:  # it found nothing to do
            return None
        if is_over or not is_stale:
            return RunUpdate(run, progress, alive, None)
        since = max(self._selection.since or 0, progress.started or progress.updated or 0)
        if not since:
            return RunUpdate(run, progress, alive, None)
        window = self._selection._replace(since=since, last=None, run=None, everything=False)
        return RunUpdate(run, progress, alive, read_report([self._repo], window))

    def _is_selected(self, update: RunUpdate) -> bool:
        selection = self._selection._replace(errors=False, task=None)
        return (
            selection.includes(update.progress.updated or 0)
            and selection.matches(None, update.progress.agent, None)
            and (selection.run is None or update.run == self._selected_run)
        )

    @cached_property
    def _selected_run(self) -> str | None:
        try:
            return find_run([self._repo], self._selection.run or "")
        except GitauditError:  # it is in another of the repositories being read
            return None

    def _folder(self, run: str) -> str:
        return folders.run_folder(self._repo.common_dir, run)
