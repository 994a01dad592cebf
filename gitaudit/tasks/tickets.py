"""A folder of Markdown tickets, one task to a file. Backlog.md's folder is one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from gitaudit.tasks.board import Board, read_board
from gitaudit.tasks.files import Files
from gitaudit.tasks.ids import leading_id, normalise_id
from gitaudit.tasks.markdown import (
    MarkdownLine,
    dependencies,
    field,
    front_matter,
    hold_fields,
    join_lines,
    priority,
    read_lines,
    title_line,
    unclosed_error,
)
from gitaudit.tasks.model import (
    Mark,
    Task,
    TaskState,
    known_state,
    with_holds,
    with_parents_holds,
    with_status,
)
from gitaudit.tasks.status_lines import status_word, with_status_value
from gitaudit.util.errors import LimitError
from gitaudit.util.text import natural_order

MAX_FOLDER_DEPTH = 4
_DONE_FOLDERS = frozenset({"done", "complete", "completed", "finished", "closed", "archive"})
_WORK_FOLDER = re.compile(
    r"(?i)sprint|^(?:tasks|tickets|stories|backlog|to-?do|open|ready|doing|active|in.progress)$"
)
_OTHER_FOLDER = re.compile(r"(?i)[._].*|docs|decisions|drafts|templates|assets")
_NOT_A_TICKET = re.compile(r"(?i)[._]|(?:\d+[ _-])?(?:readme|index|template)\.")
# `US-04_login.md` and `us-04.md` hold an id, and `add-oauth2.md` does not.
_ID_IN_NAME = re.compile(
    r"(?:(?:[A-Z][A-Z\d]*-){1,2}[A-Z]*|[A-Za-z]+[-_]?)\d+(?:\.\d+)*[a-z]?(?![^\W_])"
)
_NUMBER_IN_NAME = re.compile(r"\d+(?:\.\d+)*(?![^\W_]|-\d)")
_STATUS_ROW = re.compile(r"(?i)\| *\**status:?\** *\| *([^|]*[^|\s]) *\|\s*$")
_CHOICE = re.compile(r"\s*[-*+] \[[ xX]\] ")
_STATUS_HEADING = re.compile(r"(?i)#+ +\**status\** *(?::|$)")


class _Ticket(NamedTuple):
    task: Task
    parent: str
    """The id of the ticket that this one is a part of, or empty."""


def is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def is_numbered(name: str) -> bool:
    return is_markdown(name) and bool(_ID_IN_NAME.match(name) or _NUMBER_IN_NAME.match(name))


def finished_folder(folder: str, path: str) -> str | None:
    """Return the folder, such as `done`, that makes the ticket at `path` count as done."""
    below = posixpath.relpath(posixpath.dirname(path) or ".", folder)
    is_finished = path != folder and not _DONE_FOLDERS.isdisjoint(below.lower().split("/"))
    return posixpath.dirname(path) if is_finished else None


def holds_tickets(folder: str, files: Files) -> bool:
    """Return whether the folder, or one directly in it, has a numbered Markdown file."""
    names = files.names_in(folder)
    below = (inner for name in names for inner in files.names_in(posixpath.join(folder, name)))
    return any(map(is_numbered, chain(names, below)))


def read_tickets(folder: str, files: Files) -> list[Task]:
    """Return the tickets in a folder and its subfolders, and finished ones that they depend on."""
    board = read_board(folder, files)
    tickets = list(_tickets_in(folder, files, board))
    known = {normalise_id(each.task.id) for each in tickets}
    missing = {normalise_id(name) for each in tickets for name in each.task.depends_on} - known
    for sibling in _finished_siblings(folder, files) if missing else []:
        for each in _tickets_in(sibling, files, board, "done"):
            if normalise_id(each.task.id) in missing:
                tickets.append(each)
    parts = defaultdict(list)
    for each in tickets:
        parts[normalise_id(each.parent)].append(each.task.id)
    tasks = []
    for each in tickets:
        own = tuple(parts.get(normalise_id(each.task.id), ()))
        # A child may name its parent as a dependency, though it is the parent that waits.
        needed = [n for n in each.task.depends_on if normalise_id(n) != normalise_id(each.parent)]
        tasks.append(each.task._replace(parts=own, depends_on=(*needed, *own)))
    return with_parents_holds(tasks, {part: task.id for task in tasks for part in task.parts})


def _finished_siblings(folder: str, files: Files) -> list[str]:
    parent = posixpath.dirname(folder)
    siblings = (name for name in files.names_in(parent or ".") if name.lower() in _DONE_FOLDERS)
    return [posixpath.join(parent, name) for name in siblings]


def _tickets_in(
    folder: str,
    files: Files,
    board: Board | None,
    state: TaskState | None = None,
    depth: int = 0,
) -> Iterator[_Ticket]:
    """Yield a folder's tickets, then its subfolders'. `state` is what its name gives to all."""
    names = sorted(files.names_in(folder), key=natural_order)
    # In a subfolder such as `notes`, or beside a board's settings, not every file is a ticket.
    is_for_work = not depth or state or _WORK_FOLDER.search(posixpath.basename(folder))
    takes_all = is_for_work and not (board and "tasks" in names)
    for name in names:
        path = posixpath.normpath(posixpath.join(folder, name))
        is_ticket = is_markdown(name) and (
            takes_all or is_numbered(name) or _has_status(path, files)
        )
        if is_ticket and not _NOT_A_TICKET.match(name) and (text := files.text(path)) is not None:
            yield _ticket(path, text, board, state)
    for name in names:
        if is_markdown(name) or _OTHER_FOLDER.fullmatch(name) or (board and name == "milestones"):
            continue
        inner = posixpath.normpath(posixpath.join(folder, name))
        if depth < MAX_FOLDER_DEPTH:
            yield from _tickets_in(inner, files, board, state or _folder_state(name), depth + 1)
        elif not state and holds_tickets(inner, files):
            raise LimitError(
                f"{inner} holds tickets more than {MAX_FOLDER_DEPTH} folders deep", "Move them up."
            )


def _has_status(path: str, files: Files) -> bool:
    """Return whether a file's front matter has a status, as a ticket's does."""
    lines, _ = read_lines((files.read(path) or b"").decode("utf-8-sig", "replace"))
    line = field("status", front_matter(lines))
    return bool(line and known_state(line.text))


def _folder_state(name: str) -> TaskState | None:
    if name.lower() in _DONE_FOLDERS:
        return "done"
    state = known_state(name)
    return state if state in ("blocked", "skipped") else None


def _ticket(path: str, text: str, board: Board | None, state: TaskState | None) -> _Ticket:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    lines, unclosed = read_lines(text)
    # Below the first section, `status: done` would be the ticket's subject, not its state.
    top = title_line(lines)
    head = [*takewhile(lambda line: line.level < 2 or line.number == top, lines)]
    front = front_matter(lines)
    written_id = field("id", head)
    heading = next((line.heading for line in head if line.level), "")
    id_in_heading = leading_id(heading)[0]
    id_in_title, title = leading_id(_title_field(front) or heading or _title_field(head))
    id_inside = id_in_heading or id_in_title or (written_id.text if written_id else None)
    task_id = _ticket_id(stem, id_inside)
    task = Task(
        id=task_id,
        title=title or re.sub("[_-]+", " ", stem.removeprefix(task_id)).strip() or stem,
        body=join_lines(lines),
        priority=priority(title, lines),
        depends_on=dependencies(title, front if field("dependencies", front) else lines),
        path=path,
    )
    status = field("status", head)
    task = _with_status_line(task, status or _status_elsewhere(lines, head), board)
    if not status and task.state != "done":
        task = task._replace(marks=())  # so history says when it is done
    task = with_holds(task, hold_fields(head))
    if state and task.state != "done":
        task = task._replace(state=state, question="")
    if unclosed and task.state != "done":
        raise unclosed_error(path, unclosed[0])
    parent = field("parent_task_id", front)
    return _Ticket(task, parent.text if parent else "")


def _title_field(lines: list[MarkdownLine]) -> str:
    """Return the value of `title:`, with the indented lines in which YAML continues it."""
    line = field("title", lines)
    if not line:
        return ""
    rest = takewhile(lambda below: below.text.startswith(" "), lines[line.number :])
    first = re.sub(r"^[>|][-+]?$", "", line.text)
    return " ".join([first, *(below.text.strip() for below in rest)]).strip().replace("''", "'")


def _ticket_id(stem: str, id_inside: str | None) -> str:
    if named := _ID_IN_NAME.match(stem):
        return named[0]
    number = _NUMBER_IN_NAME.match(stem)
    return "-".join((id_inside or (number[0] if number else stem)).split())


def _status_elsewhere(lines: list[MarkdownLine], head: list[MarkdownLine]) -> MarkdownLine | None:
    """Return the status in a table at the ticket's head, or in a section of its own."""
    for line in head:
        if not line.literal and (row := _STATUS_ROW.match(line.text)):
            return line._replace(start=line.start + row.start(1), text=row[1])
    for line in lines:
        if line.level and (found := _STATUS_HEADING.match(line.text)):
            rest = line._replace(start=line.start + found.end(), text=line.text[found.end() :])
            value = next(
                (each for each in (rest, *lines[line.number :]) if each.text.strip()), rest
            )
            is_prose = len(value.text.split()) > 3 and not known_state(status_word(value.text))
            choices = [*takewhile(lambda each: _CHOICE.match(each.text), lines[value.number - 1 :])]
            if choices[1:] and not is_prose:
                return value._replace(text=" ".join(each.text for each in choices))
            return None if is_prose or (value is not rest and value.level) else value
    return None


def _with_status_line(task: Task, line: MarkdownLine | None, board: Board | None) -> Task:
    """Return the task with the state that its status line gives, and the mark to tick."""
    if not line:
        return task
    if board:
        meanings = {board.to_do.casefold(): "open", board.done.casefold(): "done"}
        if line.text.casefold() in map(str.casefold, board.columns):
            mark = Mark(line.start, line.start + len(line.text), board.done, board.to_do)
            status = meanings.get(line.text.casefold(), line.text)
            return with_status(task, status)._replace(marks=(mark,))
    return with_status_value(task, line)
