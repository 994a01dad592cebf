"""Reads a task list in whichever format it has."""

import os
from collections.abc import Collection

from gitaudit.tasks.checklist import read_markdown
from gitaudit.tasks.files import Files, WorkTree
from gitaudit.tasks.json_list import read_json
from gitaudit.tasks.model import Task
from gitaudit.tasks.task_list import TaskList
from gitaudit.tasks.tickets import read_tickets
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.text import one_line, printable

MAX_TASKS = 20_000
MAX_ID_LENGTH = 80


def load_tasks(
    root: str | os.PathLike[str],
    path: str | os.PathLike[str],
    done_in_history: Collection[str] = (),
) -> TaskList:
    """Load the list at `path`, which is absolute or from `root`.

    `done_in_history` holds the ids that history says are done. It counts only for tasks that have
    no mark to tick, such as tickets.
    """
    files = WorkTree(root)
    path = files.relative(path)
    tasks = [
        task._replace(state="done") if not task.marks and task.id in done_in_history else task
        for task in read_tasks(path, files)
    ]
    if not tasks:
        raise GitauditError(
            f"{path} holds no tasks"
            if path in files.seen or files.names_in(path)
            else f"there is no task list at {path}",
            "Write one task to a line, like `- [ ] Add a login page`, or name a list with --tasks.",
        )
    return TaskList(path, tasks, files.seen)


def read_tasks(path: str, files: Files) -> list[Task]:
    text = files.text(path)
    if text is None:
        tasks = read_tickets(path, files)
    elif path.lower().endswith(".json"):
        tasks = read_json(path, text, files)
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
