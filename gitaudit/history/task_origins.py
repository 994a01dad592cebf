"""Finds the commit in which each task entered its list."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from gitaudit.git.diff import TreeEntry, removes_files, tree_changes, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import CommittedFiles, edits_of_list
from gitaudit.history.same_task import new_task_ids
from gitaudit.tasks import Task, TaskList
from gitaudit.tasks.load import read_tasks
from gitaudit.util.errors import GitauditError

BEFORE_HISTORY = "before history"


class TaskOrigins(NamedTuple):
    """Where each task entered its list. Before that commit, its id meant another task."""

    tasks: Mapping[str, list[str]]
    """The ids that each commit added to the list. An uncommitted task appears nowhere."""
    paths: set[str]
    """Every path that the list has had."""


def find_origins(repo: Repo, tasks: TaskList, tip: str) -> TaskOrigins:
    """Return the commit that added each task, following the list through renames."""
    path: str | None = tasks.path
    origins: dict[str, list[str]] = defaultdict(list)
    paths = {tasks.path}
    # One edit's old list is often the next one's new list.
    read = lru_cache(2)(lambda path, entries: _read_list(repo, path, dict(entries)))
    committed = _read_list(repo, tasks.path, tree_entries(repo, tip, tasks.path))
    without_origin = {task.id for task in tasks.tasks}
    if committed is not None:
        without_origin -= new_task_ids(committed, tasks.tasks, tasks.path)
    while path and without_origin:
        here = path
        path = None  # set again if the list had another path before this one
        for edit in edits_of_list(repo, tip, here):
            commit, parent = edit.id, next(iter(edit.parents), None)
            old = tree_entries(repo, parent, here) if parent else {}
            new = tree_entries(repo, commit, here)
            if parent and not old and (path := _moved_from(repo, parent, commit, here)):
                old, tip = tree_entries(repo, parent, path), parent
                paths.add(path)
            after = read(here, frozenset(new.items() - old.items()))
            before = read(path or here, frozenset(old.items() - new.items()))
            if before and after and _retitles(before, after):  # the other tickets show the template
                after = read(here, frozenset(new.items()))
                before = read(path or here, frozenset(old.items()))
            if before is not None:
                # After an edit that broke the list, all that it held is still there.
                origins[commit] += without_origin & new_task_ids(before, after or [], here)
                without_origin.difference_update(origins[commit])
            if path or not without_origin:
                break
    origins[BEFORE_HISTORY] += without_origin
    return TaskOrigins(origins, paths)


def _retitles(before: list[Task], after: list[Task]) -> bool:
    titles = {task.id: task.title for task in before}
    return any(titles.get(task.id, task.title) != task.title for task in after)


def _moved_from(repo: Repo, parent: str, commit: str, path: str) -> str | None:
    if not removes_files(repo, parent, commit):  # spares reading a large import
        return None
    changes = tree_changes(repo, parent, commit)
    removed = {change.old: change.path for change in changes if not change.new}
    for change in changes:
        if change.new in removed and posixpath.dirname(change.path) == path:
            return posixpath.dirname(removed[change.new]) or "."
        if change.new in removed and change.path == path:
            return removed[change.new]
    return None


def _read_list(repo: Repo, path: str, entries: Mapping[str, TreeEntry]) -> list[Task] | None:
    try:
        return read_tasks(path, CommittedFiles(repo, entries))
    except GitauditError:
        return None
