"""Says whether a finished task's work still stands on a branch, from every sign that it does not.

A revert's message names a commit, and `gitaudit revert` also logs the iteration. Where a rewrite
has left neither, the task list tells: a revert takes the task's tick away with its code.
"""

from collections import Counter
from collections.abc import Sized
from contextlib import closing
from functools import lru_cache

from gitaudit.git.log import LoggedCommit, search_commits
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.history.committed_tasks import tasks_without_specs
from gitaudit.history.logged_reverts import LoggedReverts
from gitaudit.history.reverts import Reverts
from gitaudit.record import Record
from gitaudit.tasks import Task
from gitaudit.trailers import parse_records, quotes_records

_LISTS_KEPT = 8
_Unticked = dict[str, list[tuple[LoggedCommit, str]]]
"""By a task's id, each revert that opened it again, with the title that it had."""


class Undone:
    def __init__(self, repo: Repo, tip: str, reverts: Reverts) -> None:
        """`reverts` are those that `tip` reaches, back to any commit that will be asked about."""
        self._repo = repo
        self._tip = tip
        self._reverts = reverts
        self._logged = LoggedReverts(repo, tip)
        self._trees = TreeReader(repo.objects)
        self._tasks_at = lru_cache(_LISTS_KEPT)(self._read_tasks)
        self._unticked: dict[str, _Unticked] = {}
        self._reverts_read: Counter[str] = Counter()

    def why(self, commit: str, record: Record, *, is_original: bool = False) -> str | None:
        """Return the text that undid an iteration in `commit`, or None if its work stands.

        `is_original` spares reading a commit that is known to be the agent's own.
        """
        why = self._undid(commit, record, is_original)
        if why and (again := self._landed_again(commit, record)):
            return self._undid(again, record, is_original=False)
        return why

    def _undid(self, commit: str, record: Record, is_original: bool) -> str | None:
        return (
            self._reverts.message_for(commit)
            or self._log_entry(commit, record)
            or self._revert_of_its_tick(commit, record)
            or (None if is_original else self._left_out_of_squash(commit, record))
        )

    def _log_entry(self, commit: str, record: Record) -> str | None:
        entry = self._logged.entry_for(record)
        if not entry or self._reverts.is_restored(commit):
            return None
        parents = self._repo.objects.commit(commit).parents
        is_older = (
            parents
            and self._repo.objects.read(parents[0])  # a shallow clone just ends
            and LoggedReverts(self._repo, parents[0]).entry_for(record) == entry
        )
        return None if is_older else entry

    def _revert_of_its_tick(self, commit: str, record: Record) -> str | None:
        if record.status != "done" or not record.source:
            return None
        for revert, title in self._unticked_in(record.source).get(record.task, ()):
            task = self._tasks_at(commit, record.source).get(record.task)
            is_same_task = task and task.title == title  # ids start again with each list
            stands = not self._reverts.message_for(revert.id)
            if is_same_task and stands and self._is_before(commit, revert):
                return revert.message
        return None

    def _left_out_of_squash(self, commit: str, record: Record) -> str | None:
        if record.status != "done" or not record.source:
            return None
        found = self._repo.objects.commit(commit)
        if _is_own(found.message, found.parents, record):
            return None
        task = self._tasks_at(commit, record.source).get(record.task)
        if task and task.marks and task.state == "open":
            return f"It was undone before its branch was squashed into {commit[:12]}."
        return None

    def _landed_again(self, commit: str, record: Record) -> str | None:
        """Return the newest later copy of a commit, as a cherry-pick makes."""
        with closing(search_commits(self._repo, [self._tip, f"^{commit}"], [record.run])) as later:
            copies = (each for each in later if _is_own(each.message, each.parents, record))
            return next((each.id for each in copies if self._is_before(commit, each)), None)

    def _is_before(self, commit: str, later: LoggedCommit) -> bool:
        return commit != later.id and self._repo.is_ancestor(commit, later.id)

    def _unticked_in(self, path: str) -> _Unticked:
        """Return what the reverts did to a list. A caller may add older ones as it walks."""
        unticked = self._unticked.setdefault(path, {})
        for revert in self._reverts.made_by_git[self._reverts_read[path] :]:
            self._reverts_read[path] += 1
            for task, title in self._read_unticked(revert.id, path).items():
                unticked.setdefault(task, []).append((revert, title))
        return unticked

    def _read_unticked(self, commit: str, path: str) -> dict[str, str]:
        """Return the title of each task that a commit opens again, by its id."""
        parent = next(iter(self._repo.objects.commit(commit).parents), None)
        if not parent or not self._repo.objects.read(parent):
            return {}
        if self._trees.entry(parent, path) == self._trees.entry(commit, path):
            return {}
        before, after = self._tasks_at(parent, path), self._tasks_at(commit, path)
        return {
            task.id: task.title
            for task in before.values()
            if task.state == "done" and task.id in after and after[task.id].state == "open"
        }

    def _read_tasks(self, commit: str, path: str) -> dict[str, Task]:
        return {task.id: task for task in tasks_without_specs(self._repo, commit, path).tasks}


def _is_own(message: str, parents: Sized, record: Record) -> bool:
    held = [each.address for each in parse_records(message).records]
    return held == [record.address] and not quotes_records(message, parents)
