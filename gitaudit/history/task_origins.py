"""Finds the commit at which each task entered its list. Before it, the id meant another task."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gitaudit.git.diff import Entry, tree_changes, tree_entries
from gitaudit.git.log import commits_changing
from gitaudit.git.repo import Repo
from gitaudit.tasks import Task, TaskList
from gitaudit.tasks.files import Files
from gitaudit.tasks.load import read_tasks
from gitaudit.util.errors import GitauditError

_ALIKE = 0.75


class Births(NamedTuple):
    tasks: Mapping[str, list[str]]
    """The ids that each commit brought. A task that is not committed yet is under none."""
    paths: set[str]
    """Every path that the list has had."""


class _Committed(Files):
    def __init__(self, repo: Repo, entries: Mapping[str, Entry]) -> None:
        super().__init__()
        self._repo, self._entries = repo, entries

    def read(self, path: str) -> bytes | None:
        entry = self._entries.get(path)
        return self._repo.objects.blob(entry.id) if entry else None

    def names_in(self, folder: str) -> list[str]:
        prefix = "" if folder == "." else f"{folder}/"
        below = (path.removeprefix(prefix) for path in self._entries if path.startswith(prefix))
        return sorted({path.partition("/")[0] for path in below})

    def missing_spec(self, task: Task, written: str) -> None:
        """Only ids and titles matter here."""


def find_births(repo: Repo, tasks: TaskList) -> Births:
    path: str | None = tasks.path
    births: dict[str, list[str]] = defaultdict(list)
    paths, tip = {tasks.path}, "HEAD"
    committed = _read(repo, tasks.path, tree_entries(repo, tip, tasks.path))
    unplaced = {task.id for task in tasks.tasks}
    if committed is not None:
        unplaced -= _new(committed, tasks.tasks, tasks.path)
    while path and unplaced:
        edits, here, path = _edits(repo, tip, path), path, None
        for commit, parent in edits:
            old = tree_entries(repo, parent, here) if parent else {}
            new = tree_entries(repo, commit, here)
            if parent and not old and (path := _moved_from(repo, parent, commit, here)):
                old, tip = tree_entries(repo, parent, path), parent
                paths.add(path)
            before = _read(repo, path or here, dict(old.items() - new.items()))
            after = _read(repo, here, dict(new.items() - old.items()))
            if before is not None:
                # After an edit that broke the list, all that it held is still there.
                births[commit] += unplaced & _new(before, after or [], here)
                unplaced.difference_update(births[commit])
            if path or not unplaced:
                break
    births["before history"] += unplaced
    return Births(births, paths)


def _edits(repo: Repo, tip: str, path: str) -> Iterator[tuple[str, str | None]]:
    """The commits that changed the list, newest first, less those that only ticked a task."""
    for commit in commits_changing(repo, tip, path, unless="^Gitaudit-Status: done$"):
        yield commit.id, next(iter(commit.parents), None)


def _moved_from(repo: Repo, parent: str, commit: str, path: str) -> str | None:
    changes = tree_changes(repo, parent, commit)
    removed = {change.old: change.path for change in changes if not change.new}
    for change in changes:
        if change.new in removed and posixpath.dirname(change.path) == path:
            return posixpath.dirname(removed[change.new]) or "."
        if change.new in removed and change.path == path:
            return removed[change.new]
    return None


def _read(repo: Repo, path: str, entries: Mapping[str, Entry]) -> list[Task] | None:
    try:
        return read_tasks(path, _Committed(repo, entries))
    except GitauditError:
        return None


def _new(before: list[Task], after: list[Task], path: str) -> set[str]:
    """The ids that name a new task after an edit. A reworded task is not new."""
    earlier = {task.id: task for task in before}
    pairs = [(earlier[task.id], task) for task in after if task.id in earlier]
    if any(task.path == path for task in after):
        # With most titles alike it is the same list. Otherwise a new one took its place.
        alike = sum(_alike(old.title, new.title) for old, new in pairs)
        same = pairs if 2 * alike >= len(pairs) else []
    else:
        same = [
            (old, new)
            for old, new in pairs
            if _alike(old.title, new.title) or (old.path == new.path and _alike(old.body, new.body))
        ]
    return {task.id for task in after} - {new.id for _, new in same}


def _alike(old: str, new: str) -> bool:
    if old == new:
        return True
    old_words, new_words = set(old.casefold().split()), set(new.casefold().split())
    return len(old_words & new_words) >= _ALIKE * min(len(old_words), len(new_words))
