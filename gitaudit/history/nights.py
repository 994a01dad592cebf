"""Shows a checkout the work that `run --worktree` has done beside it, and that it lacks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.same_task import same_tasks
from gitaudit.history.task_history import TaskHistory, load_with_history, tasks_with_history_at
from gitaudit.history.unreviewed import UnreviewedBranch, find_unreviewed, nights_among
from gitaudit.tasks import Task, TaskList


class TasksWithNights(NamedTuple):
    tasks: TaskList
    history: dict[str, TaskHistory]
    branches: dict[str, UnreviewedBranch]
    """Where each task has attempts that the checkout lacks, by id."""


def find_nights(repo: Repo, unmerged: list[UnreviewedBranch]) -> list[UnreviewedBranch]:
    """Return this checkout's nights and fetched ones, even if `unmerged` has only a copy."""

    def is_night(branch: UnreviewedBranch) -> bool:
        is_pushed = branch.is_remote and branch.name.partition("/")[2].startswith("gitaudit/")
        return is_pushed or bool(nights_among(repo, [branch]))

    if all(map(is_night, unmerged)):
        return unmerged
    return list(filter(is_night, find_unreviewed(repo, with_copies=True)))


def load_with_nights(repo: Repo, path: str, nights: Iterable[UnreviewedBranch]) -> TasksWithNights:
    """Return the work tree's list, with the attempts and states that these branches add."""
    listed, history = load_with_history(repo, path)
    tasks = {task.id: task for task in listed.tasks}
    branches = {}
    seen: set[str] = set()
    for night in nights:
        lacking = night.addresses - seen  # one night may have started from another
        seen |= lacking
        for task, past in _versions_on(repo, night, listed):
            if not (new := [each for each in past.attempts if each.record.address in lacking]):
                continue
            lacking -= {each.record.address for each in new}
            attempts = [*new, *history[task.id].attempts]
            attempts.sort(key=lambda attempt: -attempt.record.started)
            history[task.id] = TaskHistory(attempts)
            if tasks[task.id].state == "open" or task.state == "done":
                tasks[task.id] = tasks[task.id]._replace(state=task.state, dropped=task.dropped)
                branches[task.id] = night
    if branches:
        listed = TaskList(listed.path, list(tasks.values()), {})
    return TasksWithNights(listed, history, branches)


def _versions_on(
    repo: Repo, night: UnreviewedBranch, listed: TaskList
) -> Iterator[tuple[Task, TaskHistory]]:
    """Yield the tasks of a list as a night has them, also from before the user moved the list."""
    commits = {
        source: found.commit
        for found in night.iterations
        if (source := found.record.source) and not Path(repo.root, source).exists()
    }
    for path, commit in {listed.path: night.tip, **commits}.items():
        theirs, history = tasks_with_history_at(repo, commit, path)
        shared = same_tasks(theirs, listed)
        for task in (each for each in theirs.tasks if each.id in shared):
            done = history[task.id].finished_by
            if not (done and done.record.address in night.reverted):
                yield task, history[task.id]
