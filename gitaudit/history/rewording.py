"""Finds what a task said when the agent did it, if a person has rewritten it since."""

from functools import cache
from typing import NamedTuple

from gitaudit.git.graph import merge_base
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_without_specs
from gitaudit.history.task_history import same_tasks
from gitaudit.tasks import Task


class Rewording(NamedTuple):
    asked: Task
    now: Task
    """The task that would get the tick."""


class Rewordings:
    """Compares the list that each attempt had with those at `tip` and on the current branch."""

    def __init__(self, repo: Repo, tip: str, path: str) -> None:
        self._repo = repo
        self._list_at = cache(lambda commit: tasks_without_specs(repo, commit, path))
        self._tip = tip
        self._base = merge_base(repo, "HEAD", tip) or tip
        self._shared = same_tasks(self._list_at(tip), self._list_at("HEAD"))

    def of(self, task_id: str, commit: str) -> Rewording | None:
        """Return how a task has changed since `commit` finished it."""
        if not (asked := self._task(task_id, commit)):
            return None
        # A tick may be a part of the text.
        then = [commit, *self._repo.objects.commit(commit).parents[:1]]
        given = {_wording(self._task(task_id, each)) for each in then}
        mine = self._task(task_id, "HEAD") if task_id in self._shared else None
        if _wording(mine) == _wording(self._task(task_id, self._base)):
            mine = None  # the night may have had a newer list than the checkout has committed
        now = mine or self._task(task_id, self._tip)
        return Rewording(asked, now) if now and _wording(now) not in given else None

    def _task(self, task_id: str, commit: str) -> Task | None:
        return next((task for task in self._list_at(commit).tasks if task.id == task_id), None)


def _wording(task: Task | None) -> str | None:
    return task and " ".join(f"{task.title} {task.body}".split())
