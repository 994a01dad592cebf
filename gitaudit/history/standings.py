"""Says where each task of a list stands. Every view that names or counts states asks here."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, Self

from gitaudit.git.repo import Repo
from gitaudit.history.nights import find_nights, load_with_nights
from gitaudit.history.task_history import Attempt, TaskHistory
from gitaudit.history.unreviewed import UnreviewedBranch, find_unreviewed
from gitaudit.record import NEEDS_A_PERSON
from gitaudit.runs.lock import loops_in
from gitaudit.runs.status import run_status
from gitaudit.runs.task_messages import TaskMessages
from gitaudit.tasks import Task, TaskList

Standing = Literal["done", "open", "reverted", "blocked", "decide", "skipped", "optional"]
"""A task's state in its list, with what history adds to it."""


class Standings(NamedTuple):
    tasks: TaskList
    history: Mapping[str, TaskHistory]
    held_up: Mapping[str, Attempt]
    """For each task that waits for a person, the attempt that asked or was blocked."""
    branches: Mapping[str, UnreviewedBranch]
    """Where each task has attempts that the checkout lacks."""
    under_way: Collection[str] = ()
    """The tasks that a live run is working on."""
    answered: Collection[str] = ()
    """The tasks whose question has an answer that waits for their next attempt."""

    def of(self, task: Task) -> Standing:
        if attempt := self.held_up.get(task.id):
            return "decide" if attempt.record.status == "decide" else "blocked"
        if task.state == "blocked" and task.question:
            return "decide"
        if task.state == "open" and self.history[task.id].reverted:
            return "reverted"
        return task.state

    def verified(self, repo: Repo) -> Self:
        """Return them with only the attempts that a report counts, for a view that sums them."""
        return self._replace(history=_only_verified(repo, self.history))

    def reason(self, task: Task) -> str:
        """Return the question or the blocker that holds a task up, if there is one."""
        attempt = self.held_up.get(task.id)
        return (attempt.record.reason or "") if attempt else task.question


def read_standings(
    repo: Repo, path: str, unmerged: list[UnreviewedBranch] | None = None
) -> Standings:
    """Return the work tree's list, with the work of its nights that is not merged yet."""
    unmerged = find_unreviewed(repo) if unmerged is None else unmerged
    tasks, history, branches = load_with_nights(repo, path, find_nights(repo, unmerged))
    held_up = find_held_up(repo, tasks, history)
    steered = {message.task for message in TaskMessages(repo.common_dir).new_for(tasks.path)}
    asked = {task for task, attempt in held_up.items() if attempt.record.status == "decide"}
    return Standings(tasks, history, held_up, branches, _under_way(repo, tasks), asked & steered)


def _under_way(repo: Repo, tasks: TaskList) -> set[str]:
    statuses = (run_status(repo.common_dir, loop.run) for loop in loops_in(repo.common_dir))
    busy = {
        status.get("task")
        for status in statuses
        if "iteration_started" in status and status.get("task_list", tasks.path) == tasks.path
    }
    return {task.id for task in tasks.tasks if task.id in busy and task.state != "done"}


def find_held_up(
    repo: Repo, tasks: TaskList, history: Mapping[str, TaskHistory]
) -> dict[str, Attempt]:
    """Return the attempt that holds up each task that is left and waits for a person.

    A record that no trusted key signed cannot clear the question of one that a key did sign.
    """
    stopped = {
        task.id: history[task.id]
        for task in tasks.left
        if any(each.record.status in NEEDS_A_PERSON for each in history[task.id].attempts)
    }
    retried = {task_id: past for task_id, past in stopped.items() if len(past.attempts) > 1}
    if retried:
        verified = _only_verified(repo, retried)
        stopped |= {task: past for task, past in verified.items() if past.attempts}
    return {task_id: last for task_id, past in stopped.items() if (last := past.held_up_by)}


def _only_verified(repo: Repo, history: Mapping[str, TaskHistory]) -> dict[str, TaskHistory]:
    from gitaudit.history.verified_attempts import only_verified  # `status` seldom needs the gate

    return only_verified(repo, history)


def count_tasks(tasks: TaskList, held_up: Collection[str]) -> dict[str, int]:
    """Return the counts that `status` shows, given the ids of the tasks that attempts hold up."""
    blocked = [task for task in tasks.left if task.state == "blocked" or task.id in held_up]
    return {
        "done": sum(task.state == "done" for task in tasks.tasks),
        "open": len(tasks.left) - len(blocked),
        "blocked": len(blocked),
        "needs_human": sum(task.id in held_up or bool(task.question) for task in blocked),
    }
