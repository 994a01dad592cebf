"""A folder of Markdown tickets, one task to a file."""

import posixpath
import re
from itertools import takewhile

from gitaudit.tasks.files import Files
from gitaudit.tasks.ids import leading_id
from gitaudit.tasks.markdown import (
    MarkdownLine,
    dependencies,
    field,
    join_lines,
    priority,
    read_lines,
    title_line,
)
from gitaudit.tasks.model import Mark, Task, TaskState, known_state
from gitaudit.util.text import natural_order

_DONE_FOLDERS = ("done", "completed", "closed", "archive")
_NOT_A_TICKET = re.compile(r"(?i)[._]|(?:\d+[ _-])?(?:readme|index|template)\.")
# `US-04_login.md` and `us-04.md` hold an id, and `add-oauth2.md` does not.
_ID_IN_NAME = re.compile(
    r"(?:(?:[A-Z][A-Z\d]*-){1,2}[A-Z]*|[A-Za-z]+[-_]?)\d+(?:\.\d+)*[a-z]?(?![^\W_])"
)
# One word or two, without a remark such as `on Monday`, `by US-03` or a date.
_STATUS = re.compile(r"(?i)\w[\w'\u2019]*(?:[ -](?!\d|(?:on|since|until|(?<=blocked )by)\b)\w+)?")
_NUMBER_IN_NAME = re.compile(r"\d+(?:\.\d+)*(?![^\W_]|-\d)")


def is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def is_numbered(name: str) -> bool:
    return is_markdown(name) and bool(_ID_IN_NAME.match(name) or _NUMBER_IN_NAME.match(name))


def read_tickets(folder: str, files: Files) -> list[Task]:
    tasks = _tickets_in(folder, files)
    for name in files.names_in(folder):
        if name.lower() in _DONE_FOLDERS:
            finished = _tickets_in(posixpath.join(folder, name), files)
            tasks += [task._replace(state="done") for task in finished]
    return tasks


def _tickets_in(folder: str, files: Files) -> list[Task]:
    tasks = []
    for name in sorted(files.names_in(folder), key=natural_order):
        path = posixpath.normpath(posixpath.join(folder, name))
        is_ticket = is_markdown(name) and not _NOT_A_TICKET.match(name)
        if is_ticket and (text := files.text(path)) is not None:
            tasks.append(_ticket(path, text))
    return tasks


def _ticket(path: str, text: str) -> Task:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    lines = read_lines(path, text)
    # Below the first section, `status: done` would be the ticket's subject, not its state.
    top = title_line(lines)
    head = [*takewhile(lambda line: line.level < 2 or line.number == top, lines)]
    written_id = field("id", head)
    written_title = field("title", head)
    heading = next((line.heading for line in head if line.level), "")
    id_inside, title = leading_id(heading or (written_title.text if written_title else ""))
    task_id = _ticket_id(stem, id_inside or (written_id.text if written_id else None))
    state, marks = _status(field("status", head))
    return Task(
        id=task_id,
        title=title or re.sub("[_-]+", " ", stem.removeprefix(task_id)).strip() or stem,
        body=join_lines(lines),
        state=state,
        priority=priority(title, lines),
        depends_on=dependencies(title, lines),
        path=path,
        marks=marks,
    )


def _ticket_id(stem: str, id_inside: str | None) -> str:
    if named := _ID_IN_NAME.match(stem):
        return named[0]
    number = _NUMBER_IN_NAME.match(stem)
    return "-".join((id_inside or (number[0] if number else stem)).split())


def _status(line: MarkdownLine | None) -> tuple[TaskState, tuple[Mark, ...]]:
    if line and (words := _STATUS.search(line.text)) and (state := known_state(words[0])):
        return state, (Mark(line.start + words.start(), line.start + words.end(), "done", "open"),)
    return "open", ()
