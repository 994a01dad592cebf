"""What history says about the tasks of one list: done or not, attempts, and cost so far."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitaudit.config.loop_toml import settings_at
from gitaudit.git.newest_first import newest_first
from gitaudit.git.repo import Repo
from gitaudit.history.task_origins import Births, find_births
from gitaudit.record import Cost, Record, parse_records, read_trailers
from gitaudit.tasks import TaskList, find_tasks, load_tasks

REVERTS_TRAILER = "Gitaudit-Reverts"
_GIT_REVERT = re.compile(r"^This reverts commit ([0-9a-f]{40,64})", re.MULTILINE)


class Attempt(NamedTuple):
    commit: str
    record: Record
    reverted: str | None
    """If it was undone, the message of the commit that did that."""


class TaskHistory(NamedTuple):
    attempts: Sequence[Attempt] = ()
    """Every iteration on the task, newest first."""

    @property
    def done_by(self) -> str | None:
        """The commit that finished the task, unless it was reverted."""
        done = (attempt for attempt in self.attempts if attempt.record.status == "done")
        return next((attempt.commit for attempt in done if not attempt.reverted), None)

    @property
    def reverted(self) -> str | None:
        """The message that undid the task, if nothing has finished it since."""
        done = (attempt for attempt in self.attempts if attempt.record.status == "done")
        return next((attempt.reverted for attempt in done), None)

    @property
    def cost(self) -> Cost | None:
        costs = [attempt.record.cost for attempt in self.attempts if attempt.record.cost]
        total = Cost(round(sum(cost.usd for cost in costs), 6), any(c.estimated for c in costs))
        return total if costs else None


def task_list_path(repo: Repo, asked: str | None = None) -> str:
    """The list that was asked for, else the one in the settings, else the only one there is."""
    return asked or settings_at(repo).tasks or find_tasks(repo.root)


def load_with_history(repo: Repo, path: str) -> tuple[TaskList, dict[str, TaskHistory]]:
    """The work tree's list with its true states, and the history of each task."""
    history = read_task_history(repo, load_tasks(repo.root, path))
    return load_tasks(repo.root, path, done_in_history(history)), history


def done_in_history(history: dict[str, TaskHistory]) -> set[str]:
    return {task_id for task_id, past in history.items() if past.done_by}


def read_task_history(repo: Repo, tasks: TaskList) -> dict[str, TaskHistory]:
    """An entry for each task. Ids start again with each list, so older records do not count."""
    attempts: dict[str, list[Attempt]] = {task.id: [] for task in tasks.tasks}
    if repo.resolve("HEAD"):
        for attempt in _attempts(repo, find_births(repo, tasks)):
            attempts[attempt.record.task].append(attempt)
    return {task_id: TaskHistory(found) for task_id, found in attempts.items()}


def _attempts(repo: Repo, births: Births) -> Iterator[Attempt]:
    alive = {task_id for task_ids in births.tasks.values() for task_id in task_ids}
    reverted: dict[str, str] = {}
    seen: set[tuple[str, int]] = set()
    for field in newest_first(repo, "HEAD", "--format=%H%n%B"):
        if not alive:
            return
        commit, _, message = field.partition("\n")
        trailers = read_trailers(message)
        records = parse_records(message).records if trailers else ()
        if not records and commit not in reverted:
            undone = [value for key, value in trailers if key == "reverts"]
            reverted |= dict.fromkeys(undone or _GIT_REVERT.findall(message), message)
        sources = {value for key, value in trailers if key == "source"}
        ours = not sources or not sources.isdisjoint(births.paths)
        for record in reversed([record for record in records if not record.only_closes]):
            if ours and record.task in alive and (record.run, record.iteration) not in seen:
                seen.add((record.run, record.iteration))
                yield Attempt(commit, record, reverted.get(commit))
        alive.difference_update(births.tasks.get(commit, ()))
