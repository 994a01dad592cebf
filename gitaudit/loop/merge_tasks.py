"""Merges task lists by task. Git would stop at a tick beside a line that the other side changed."""

from gitaudit.git.diff import merge_text
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.same_task import same_tasks
from gitaudit.tasks import TaskList

_MARKED_STATES = ("done", "open", "skipped")


def merge_task_list(
    repo: Repo, task_list: str, conflicts: set[str], base: str, ours: str, theirs: str
) -> dict[str, bytes]:
    """Return the list's conflicting files that can be merged, with their ticks."""
    old, mine, other = (tasks_at(repo, commit, task_list) for commit in (base, ours, theirs))
    if not mine.tasks:
        return _merge_moved_list(repo, conflicts, old, ours, other)
    old_files = _with_ticks(old, old, other)
    my_files = _with_ticks(mine, old, other)
    files = {}
    for path in conflicts.intersection(mine.paths, other.paths):
        before, my_text, their_text = (
            repo.objects.blob(f"{commit}:{path}") or b"" for commit in (base, ours, theirs)
        )
        my_text = my_files.get(path, my_text)
        text, is_clean = merge_text(repo, old_files.get(path, before), my_text, their_text)
        if is_clean:
            files[path] = text
        elif _has_their_tasks(mine, old, other):
            files[path] = my_text
    return files


def _merge_moved_list(
    repo: Repo, conflicts: set[str], old: TaskList, ours: str, other: TaskList
) -> dict[str, bytes]:
    """Return the file that we have renamed the list to, with their ticks."""
    for path in conflicts:
        mine = tasks_at(repo, ours, path)
        if same_tasks(other, mine) and _has_their_tasks(mine, old, other):
            as_it_is = {path: repo.objects.blob(f"{ours}:{path}") or b""}
            return as_it_is | _with_ticks(mine, old, other)
    return {}


def _with_ticks(tasks: TaskList, old: TaskList, new: TaskList) -> dict[str, bytes]:
    """Return, by path, the files of `tasks` with each mark that changed from `old` to `new`."""
    before = {task.id: task.state for task in old.tasks}
    shared = same_tasks(new, tasks)
    return tasks.with_states(
        {
            task.id: task.state
            for task in new.tasks
            if task.id in shared
            and task.state in _MARKED_STATES
            and task.state != before.get(task.id, "open")
        }
    )


def _has_their_tasks(mine: TaskList, old: TaskList, other: TaskList) -> bool:
    """Return whether our list has what they added or reworded, or has reworded that too.

    So it is when a run took a copy of the list before the user committed it.
    """
    before = {task.id: task.title for task in old.tasks}
    titles = {task.id: task.title for task in mine.tasks}
    shared = same_tasks(other, mine)
    return all(
        task.title == before[task.id] or titles.get(task.id) != before[task.id]
        if task.id in before
        else task.id in shared
        for task in other.tasks
    )
