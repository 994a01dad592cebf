"""Finds a repository's task list, and reads it in whichever format it has."""

import os
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from gitaudit.tasks.beads import read_beads
from gitaudit.tasks.files import Files, WorkTree
from gitaudit.tasks.json_list import read_json
from gitaudit.tasks.markdown_list import read_markdown
from gitaudit.tasks.model import Task, as_dropped
from gitaudit.tasks.task_list import TaskList
from gitaudit.tasks.tickets import holds_tickets, is_markdown, read_tickets
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.text import one_line, printable

MAX_TASKS = 20_000
MAX_ID_LENGTH = 80
_LIST_FILE = re.compile(
    r"@?(?:tasks|todo|(?:fix[_-]|implementation[_-])?plan|prd|backlog)\.md"
    r"|(?:prd|backlog|tasks)\.json"
)
_OTHER_LIST = re.compile(r"(?i)(?:tasks|todo|plan|prd|backlog)\.(?:ya?ml|toml|csv|org|xlsx)")
_KNOWN_SUFFIXES = ("", ".md", ".markdown", ".txt", ".json", ".jsonl", ".ndjson")
_TOOL_LISTS = (".taskmaster/tasks/tasks.json", ".beads/issues.jsonl")
# Kiro, spec-kit and OpenSpec keep a folder with a `tasks.md` for each feature.
_FEATURE_FOLDERS = (".kiro/specs", "specs", "openspec/changes")
_TICKET_FOLDER = re.compile(r"tickets|tasks|(?:user[_-]?)?stories|\.?backlog|issues")
_SEARCHED_FOLDER = re.compile(
    r"\.agent|\.?ralph|\.rauf|scripts|scripts/ralph|docs|tasks|plans|docs/plans|specs"
)


class NoTasks(GitauditError):
    """The list is empty, or there is none."""


class Past(NamedTuple):
    """What only history can say about a list's tasks, by their ids."""

    done: frozenset[str] = frozenset()
    """It counts only for tasks that have no mark to tick, such as tickets."""
    dropped: frozenset[str] = frozenset()
    """A review dropped them."""
    undone: frozenset[str] = frozenset()
    """A revert undid their work, and left their ticks."""

    def finishing(self, task_id: str) -> "Past":
        return Past(self.done | {task_id}, self.dropped - {task_id}, self.undone - {task_id})


NO_PAST = Past()


def load_tasks(
    root: str | os.PathLike[str], path: str | os.PathLike[str], past: Past = NO_PAST
) -> TaskList:
    """Load the list at `path`, which is absolute or from `root`."""
    files = WorkTree(root)
    path = files.relative(path)
    tasks = with_past(read_tasks(path, files), past)
    if not tasks:
        if is_markdown(path) and os.path.isdir(os.path.join(root, path)):
            raise GitauditError(
                f"{path} is a folder, and holds no tickets",
                "Put a file of tasks in its place, or name a list with --tasks.",
            )
        _refuse_other_format(path, files)
        raise NoTasks(
            f"{path} holds no tasks"
            if path in files.seen or files.names_in(path)
            else f"there is no task list at {path}",
            "Write one task to a line, like `- [ ] Add a login page`, or name a list with --tasks.",
        )
    return TaskList(path, tasks, files.seen)


def with_past(tasks: list[Task], past: Past) -> list[Task]:
    """Return the tasks with the states that only history can give."""

    def as_it_stands(task: Task) -> Task:
        if not task.marks and task.id in past.done:
            task = task._replace(state="done")
        elif task.state == "done" and task.id in past.undone:
            task = task._replace(state="open")
        return as_dropped(task) if task.id in past.dropped else task

    return [as_it_stands(task) for task in tasks]


def _refuse_other_format(path: str, files: Files) -> None:
    """Raise an error if a list seems empty only because its format is not one that is read."""
    names = [path] if files.seen.get(path, b"").strip() else files.names_in(path)
    for name in names:
        suffix = posixpath.splitext(name)[1].lower()
        if suffix not in _KNOWN_SUFFIXES or (name != path and "json" in suffix):
            raise _other_format(path, suffix)


def _other_format(path: str, suffix: str) -> GitauditError:
    return GitauditError(
        f"{path} is in a format that gitaudit does not read ({suffix})",
        "It reads Markdown checklists, plans and tickets, JSON lists, and beads' JSONL.",
    )


def read_tasks(path: str, files: Files) -> list[Task]:
    text = files.text(path)
    if text is None:
        tasks = read_tickets(path, files)
    elif path.lower().endswith(".json"):
        tasks = read_json(path, text, files)
    elif path.lower().endswith((".jsonl", ".ndjson")):
        tasks = read_beads(path, text)
    else:
        tasks = read_markdown(path, text)
    if len(tasks) > MAX_TASKS:
        raise LimitError(f"{path} holds over {MAX_TASKS:,} tasks", "Split the list.")
    for task in tasks:
        if len(task.id) > MAX_ID_LENGTH or not task.id.isprintable():
            raise GitauditError(
                f"{task.place}: an id must be plain text of at most {MAX_ID_LENGTH} characters",
                "Use a short one, like US-04.",
            )
    return [task._replace(title=one_line(printable(task.title))) for task in tasks]


def find_tasks(root: str | os.PathLike[str]) -> str:
    """Return the path, from the root, of the only task list. None or several is an error."""
    lists = task_lists(root)
    if len(lists) == 1:
        return lists[0]
    if lists:
        raise GitauditError(
            f"there are several task lists: {', '.join(lists)}",
            "Choose one with --tasks PATH, or set `tasks` in .gitaudit/loop.toml.",
        )
    if name := next(filter(_OTHER_LIST.fullmatch, WorkTree(root).names_in("")), None):
        raise _other_format(name, posixpath.splitext(name)[1])
    raise NoTasks(
        "found no tasks in tasks.md, TODO.md, plan.md, fix_plan.md, prd.json, backlog.json, "
        ".agent/tasks.json or tickets/",
        "Write `- [ ] Add a login page` in tasks.md, or name a list with --tasks PATH.",
    )


def task_lists(root: str | os.PathLike[str]) -> list[str]:
    """Return every file or folder in a usual place that holds tasks, or else other tools' lists."""
    files = WorkTree(root)
    if usual := [path for path in _candidates(files, "") if _holds_tasks(path, files)]:
        return usual
    specs = [
        f"{folder}/{name}/tasks.md"
        for folder in _FEATURE_FOLDERS
        for name in files.names_in(folder)
    ]
    return [path for path in (*_TOOL_LISTS, *specs) if _holds_tasks(path, files)]


def _candidates(files: WorkTree, folder: str) -> Iterator[str]:
    for name in files.names_in(folder):
        path = posixpath.join(folder, name)
        is_plan = folder.endswith("plans") and is_markdown(name)
        has_tickets = _TICKET_FOLDER.fullmatch(name.lower()) and holds_tickets(path, files)
        if is_plan or _LIST_FILE.fullmatch(name.lower()) or has_tickets:
            yield path
        elif _SEARCHED_FOLDER.fullmatch(path.lower()):
            yield from _candidates(files, path)


def _holds_tasks(path: str, files: WorkTree) -> bool:
    try:
        return bool(read_tasks(path, files))
    except GitauditError:
        return True  # a broken list is still the list, and loading it says what is wrong
