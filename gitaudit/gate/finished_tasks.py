"""Which tasks each run has finished: among the commits being judged, and just before them."""

import heapq
from collections.abc import Iterable

from gitaudit.git.commit import Commit
from gitaudit.git.repo import Repo
from gitaudit.record import Record, parse_records

# How many commits to read without meeting the run, when its first iteration is nowhere to be found.
LOOK_BACK = 2_000
# A first iteration has no past, unless it is a copy; one of those is looked for close by.
LOOK_BACK_FROM_FIRST = 50


class FinishedTasks:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._done: dict[str, dict[str, tuple[str, ...]]] = {}
        self._begun: set[str] = set()
        self._met: set[str] = set()
        self._starts: list[str] = []
        self._read = 0
        self._queue: list[tuple[int, str, Commit]] = []

    def look_back_from(self, commits: Iterable[str]) -> None:
        """Name the commits that lie just before those being judged."""
        self._starts += commits

    def add(self, commit: str, record: Record) -> str | None:
        """Note a record. If it is `done`, return an ancestor that did the same task in its run."""
        if record.run not in self._begun:
            self._look_back(record)
        if record.status != "done":
            return None
        # The same iteration on another branch is a rebased copy, which is no fault.
        for other in self._note_done(commit, record):
            if other != commit and self._repo.is_ancestor(other, commit):
                return other
        return None

    def _note_done(self, commit: str, record: Record) -> tuple[str, ...]:
        """Returns the commits that were already known to have done this task."""
        tasks = self._done.setdefault(record.run, {})
        earlier = tasks.get(record.task, ())
        tasks[record.task] = (*earlier, commit)
        return earlier

    def _look_back(self, record: Record) -> None:
        remaining = LOOK_BACK if record.iteration > 1 else max(LOOK_BACK_FROM_FIRST - self._read, 0)
        self._enqueue(self._starts)
        self._starts = []
        while self._queue and remaining and record.run not in self._begun:
            commit = heapq.heappop(self._queue)[2]
            self._enqueue(commit.parents)
            remaining -= 1
            self._read += 1
            for found in parse_records(commit.message).records:
                if found.status == "done":
                    self._note_done(commit.id, found)
                if found.iteration == 1:
                    self._begun.add(found.run)
                if found.run == record.run:
                    remaining = LOOK_BACK
        self._begun.add(record.run)

    def _enqueue(self, ids: Iterable[str]) -> None:
        for commit_id in ids:
            if commit_id not in self._met:
                self._met.add(commit_id)
                if found := self._repo.objects.read(commit_id):  # a shallow clone just ends
                    commit = Commit(found.id, found.data)
                    heapq.heappush(self._queue, (-commit.committer.time, commit.id, commit))
