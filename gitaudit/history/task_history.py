"""What history says about the tasks of one list: done or not, attempts, and cost so far."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitaudit.config.loop_toml import settings_at
from gitaudit.git.log import children_first
from gitaudit.git.repo import Repo
from gitaudit.history.address import UnknownAddress, resolve
from gitaudit.history.query import records_in
from gitaudit.history.reverts import Reverts
from gitaudit.history.task_origins import Births, find_births
from gitaudit.record import Cost, Record
from gitaudit.tasks import TaskList, find_tasks, load_tasks
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted


class Attempt(NamedTuple):
    commit: str
    record: Record
    reverted: str | None
    """If it was undone, the message of the commit that did that."""


class TaskHistory(NamedTuple):
    attempts: Sequence[Attempt] = ()
    """Every iteration on the task, newest first."""

    @property
    def finished_by(self) -> Attempt | None:
        """The attempt that finished the task, unless it was reverted."""
        done = (attempt for attempt in self.attempts if attempt.record.status == "done")
        return next((attempt for attempt in done if not attempt.reverted), None)

    @property
    def done_by(self) -> str | None:
        """The commit of `finished_by`."""
        return self.finished_by.commit if self.finished_by else None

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


def task_named(repo: Repo, path: str, name: str) -> str:
    """Return the task that `name` names in the list, or that was finished at that address."""
    try:
        return load_tasks(repo.root, path).named(name).id
    except GitauditError as not_in_the_list:
        try:
            resolved = resolve(repo, name)
        except UnknownAddress:
            raise not_in_the_list from None
    named = {(each.record.run, each.record.iteration) for each in resolved.records}
    _, history = load_with_history(repo, path)
    finished = [
        task_id
        for task_id, past in history.items()
        if (last := past.finished_by) and (last.record.run, last.record.iteration) in named
    ]
    if len(finished) != 1:
        raise GitauditError(
            f"{name} finished {counted(len(finished), 'task')} of those now done in {path}",
            f"Name one: {', '.join(finished)}." if finished else "`gitaudit tasks` lists them.",
        )
    return finished[0]


def read_task_history(repo: Repo, tasks: TaskList) -> dict[str, TaskHistory]:
    """An entry for each task. Ids start again with each list, so older records do not count."""
    attempts: dict[str, list[Attempt]] = {task.id: [] for task in tasks.tasks}
    if repo.resolve("HEAD"):
        for attempt in _attempts(repo, find_births(repo, tasks)):
            attempts[attempt.record.task].append(attempt)
    return {task_id: TaskHistory(found) for task_id, found in attempts.items()}


def _attempts(repo: Repo, births: Births) -> Iterator[Attempt]:
    alive = {task_id for task_ids in births.tasks.values() for task_id in task_ids}
    reverts = Reverts(repo)
    seen: set[tuple[str, int]] = set()
    for commit in children_first(repo, "HEAD"):
        if not alive:
            return
        reverts.add(commit)
        for _, _, record in records_in(commit):
            in_this_list = record.source is None or record.source in births.paths
            if in_this_list and record.task in alive and (record.run, record.iteration) not in seen:
                seen.add((record.run, record.iteration))
                yield Attempt(commit.id, record, reverts.message_for(commit.id))
        alive.difference_update(births.tasks.get(commit.id, ()))
