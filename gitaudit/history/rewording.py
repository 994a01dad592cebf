"""Finds what a task said when the agent did it, if a person has rewritten it since."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from gitaudit.git.graph import merge_base
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import is_within
from gitaudit.history.committed_tasks import tasks_without_specs
from gitaudit.history.same_task import same_tasks
from gitaudit.record import Record
from gitaudit.tasks import Task, TaskList
from gitaudit.tasks.files import WorkTree
from gitaudit.tasks.load import read_tasks
from gitaudit.util.errors import GitauditError

# A priority, a parent's name, a rule, and a last line that only labels the tasks below it.
_NOT_ASKED = r"(?im)\[P\d+\]|^\W*priority\W*:.*|^This is part of: .*|^[-*_]{3,}$|\n.*:\s*\Z"


class Rewording(NamedTuple):
    asked: Task
    now: Task
    """The task that would get the tick."""


class Rewordings:
    """Compares the list that each attempt had with the one at `tip`, and with the user's."""

    def __init__(self, repo: Repo, tip: str, path: str) -> None:
        self._repo = repo
        self._path = path
        self._list_at = cache(lambda commit, path: tasks_without_specs(repo, commit, path))
        self._night = self._list_at(tip, path)
        self._base = self._list_at(merge_base(repo, "HEAD", tip) or tip, path)
        self._mine = self._list_at("HEAD", path)
        with suppress(GitauditError):  # the checkout's list is gone or broken
            self._mine = TaskList(path, read_tasks(path, _ListOnly(repo.root, path)), {})
        self._shared = same_tasks(self._night, self._mine)

    def of(self, done: Record, commit: str) -> Rewording | None:
        """Return how a task has changed since `commit` finished it."""
        # A tick may be a part of the text.
        commits = [commit, *self._repo.objects.commit(commit).parents[:1]]
        given = [self._list_at(each, done.source or self._path).find(done.task) for each in commits]
        mine = self._mine.find(done.task) if done.task in self._shared else None
        if wording(mine) == wording(self._base.find(done.task)):
            mine = None  # the night may have had a newer list than the checkout has now
        now = mine or self._night.find(done.task)
        if given[0] and now and wording(now) not in map(wording, given):
            return Rewording(given[0], now)
        return None

    def is_replaced(self, record: Record, commit: str) -> bool:
        """Return whether another task has the record's id by now, as in a new list."""
        then = self._list_at(commit, record.source or self._path)
        is_in_both = then.find(record.task) and self._night.find(record.task)
        return bool(is_in_both) and record.task not in same_tasks(then, self._night)


class _ListOnly(WorkTree):
    """The work tree's list without its specs, to compare with `tasks_without_specs`."""

    def __init__(self, root: str, path: str) -> None:
        super().__init__(root)
        self._path = path

    def read(self, path: str) -> bytes | None:
        return super().read(path) if is_within(path, {self._path}) else None

    def missing_spec(self, task: Task, written: str) -> None:
        """Ignore it."""


def wording(task: Task | None) -> str | None:
    """Return what a task asks for, without what only says where it stands in the list."""
    return task and " ".join(re.sub(_NOT_ASKED, "", f"{task.title}\n{task.body}").split())
