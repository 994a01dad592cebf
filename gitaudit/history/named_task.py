"""Finds the task that a user names: in the list, or finished and since taken off it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.address import UnknownAddress, resolve
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.query import FoundRecord
from gitaudit.history.same_task import same_tasks
from gitaudit.history.task_history import TaskHistory, read_task_history, task_list_path
from gitaudit.tasks import Task, TaskList, load_tasks
from gitaudit.tasks.load import NoTasks
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted


class NamedTask(NamedTuple):
    task: Task
    history: TaskHistory
    is_listed: bool = True


def list_in_use(repo: Repo, asked: str | None) -> str | None:
    """Return the task list's path from the root, or None if it has been emptied or removed."""
    try:
        return load_tasks(repo.root, task_list_path(repo, asked)).path
    except NoTasks:
        if asked:
            raise
        return None


def find_named_task(
    repo: Repo, tasks: TaskList, history: Mapping[str, TaskHistory], name: str
) -> NamedTask:
    """Return the task that `name` names in the list, or that was finished at that address."""
    try:
        task = tasks.named(name)
        return NamedTask(task, history[task.id])
    except GitauditError as not_in_the_list:
        try:
            records = resolve(repo, name).records
        except UnknownAddress as unknown:
            raise (not_in_the_list if tasks.tasks else unknown) from None
    named = {each.record.address for each in records}
    found = [
        NamedTask(task, history[task.id])
        for task in tasks.tasks
        if (last := history[task.id].finished_by) and last.record.address in named
    ]
    listed = {each.record.address for past in history.values() for each in past.attempts}
    unlisted = [each for each in records if each.record.address not in listed]
    found = found or _taken_off(repo, tasks.path, unlisted)
    if len(found) != 1:
        raise GitauditError(
            f"{name} finished {counted(len(found), 'task')} of those now done on this branch",
            f"Name one: {', '.join(each.task.id for each in found)}."
            if found
            else "`gitaudit tasks` lists them.",
        )
    return found[0]


def _taken_off(repo: Repo, path: str, records: Sequence[FoundRecord]) -> list[NamedTask]:
    """Return the tasks that these records finished, as their list had them then."""
    found: dict[str, NamedTask] = {}
    for commit, _, record in records:
        if record.status != "done" or record.task in found or not repo.is_ancestor(commit, "HEAD"):
            continue
        then = tasks_at(repo, commit, record.source or path)
        if then.path != path and record.task in same_tasks(then, tasks_at(repo, "HEAD", then.path)):
            raise GitauditError(
                f"{record.task} is a task of {then.path}", "Name that list with --tasks."
            )
        if task := then.find(record.task):
            history = read_task_history(repo, then, listed_at=commit)
            found[task.id] = NamedTask(task, history[task.id], is_listed=False)
    return list(found.values())
