"""What the pages read from git, kept until a ref moves or a run starts or ends."""

import hashlib
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.history.since_the_run import brought_up_to_date
from gitaudit.history.standings import read_standings
from gitaudit.history.task_history import task_list_path
from gitaudit.report.build import read_report
from gitaudit.report.model import Report
from gitaudit.runs.lock import loops_in
from gitaudit.runs.status import Status, run_status
from gitaudit.util.errors import GitauditError
from gitaudit.views.tasks import shown_states, summary_line, tasks_document

_Value = TypeVar("_Value")
_DAY = 86400
_MAX_KEPT = 16


class Window(NamedTuple):
    """A report, and the name of the choice that it stands for."""

    choice: str
    report: Report


class History:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._version = ""
        self._kept: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def version(self) -> str:
        """Return a tag that changes with the refs and the live runs, and each minute."""
        facts = (self._repo.refs(), self._repo.branch(), self.live_runs(), time.time() // 60)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def live_runs(self) -> list[str]:
        return [loop.run for loop in loops_in(self._repo.common_dir)]

    def kept(self, key: Hashable, read: Callable[[Repo], _Value]) -> _Value:
        """Return what `read` gives, or gave for this key if the version is still the same."""
        version = self.version()
        with self._lock:  # so a page that is asked for again does not start a second reading
            if version != self._version or len(self._kept) > _MAX_KEPT:
                self._version = version
                self._kept = {}
            if key not in self._kept:
                with self.opened() as repo:
                    self._kept[key] = read(repo)
            value: _Value = self._kept[key]
            return value

    def opened(self) -> closing[Repo]:
        """Open a Repo for one request: they run in threads, which must not share a `cat-file`."""
        return closing(Repo.open(self._repo.folder))

    def report(self, selection: Selection) -> Report:
        return self.kept(selection, lambda repo: read_report([repo], selection))

    def latest(self) -> Window:
        """Return the last 24 hours or, if no agent worked in them, the last day that one did."""
        return self.kept("latest", _read_latest)

    def status(self, run: str) -> Status:
        """Return a run's status as `gitaudit status` gives it."""
        status = run_status(self._repo.common_dir, run)
        if status["alive"]:
            return status
        return self.kept(("status", run), lambda repo: brought_up_to_date(repo, status))

    def tasks(self, path: str | None) -> dict[str, Any] | GitauditError:
        """Return a list, by default the usual one, as `gitaudit tasks` gives it, or why not."""
        return self.kept(("tasks", path), lambda repo: _read_tasks(repo, path))


def _read_latest(repo: Repo) -> Window:
    report = read_report([repo], Selection(since=time.time() - _DAY))
    if last_run := report.sources[0].last_run:
        _, ended = last_run
        return Window("latest", read_report([repo], Selection(since=ended - _DAY)))
    return Window("24h", report)


def _read_tasks(repo: Repo, path: str | None) -> dict[str, Any] | GitauditError:
    try:
        standings = read_standings(repo, task_list_path(repo, path)).verified(repo)
    except GitauditError as error:
        return _read_tasks(repo, None) if path else error.with_traceback(None)
    ids = (task.id for task in standings.tasks.tasks)
    states = dict(zip(ids, shown_states(standings), strict=True))
    return tasks_document(standings) | {"states": states, "summary": summary_line(standings)}
