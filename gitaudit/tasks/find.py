"""Finds the task list of a repository that names none."""

import os
import posixpath
import re
from collections.abc import Iterator

from gitaudit.tasks.files import WorkTree
from gitaudit.tasks.load import read_tasks
from gitaudit.tasks.tickets import is_markdown, is_numbered
from gitaudit.util.errors import GitauditError

_LIST_FILE = re.compile(
    r"@?(?:tasks|todo|(?:fix[_-]|implementation[_-])?plan|prd|backlog)\.md"
    r"|(?:prd|backlog|tasks)\.json"
)
_TICKET_FOLDER = re.compile(r"tickets|tasks|(?:user[_-]?)?stories|backlog|issues")
_SEARCHED_FOLDER = re.compile(
    r"\.agent|\.?ralph|\.rauf|scripts|scripts/ralph|docs|tasks|plans|docs/plans|specs"
)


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
    raise GitauditError(
        "found no tasks in tasks.md, TODO.md, plan.md, fix_plan.md, prd.json, backlog.json, "
        ".agent/tasks.json or tickets/",
        "Write `- [ ] Add a login page` in tasks.md, or name a list with --tasks PATH.",
    )


def task_lists(root: str | os.PathLike[str]) -> list[str]:
    """Return every file or folder in a usual place that holds tasks."""
    files = WorkTree(root)
    return [path for path in _candidates(files, "") if _holds_tasks(path, files)]


def _candidates(files: WorkTree, folder: str) -> Iterator[str]:
    for name in files.names_in(folder):
        path = posixpath.join(folder, name)
        is_plan = folder.endswith("plans") and is_markdown(name)
        tickets = files.names_in(path) if _TICKET_FOLDER.fullmatch(name.lower()) else []
        if is_plan or _LIST_FILE.fullmatch(name.lower()) or any(map(is_numbered, tickets)):
            yield path
        elif _SEARCHED_FOLDER.fullmatch(path.lower()):
            yield from _candidates(files, path)


def _holds_tasks(path: str, files: WorkTree) -> bool:
    try:
        return bool(read_tasks(path, files))
    except GitauditError:
        return True  # a broken list is still the list, and loading it says what is wrong
