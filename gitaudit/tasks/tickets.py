"""A folder of Markdown tickets, one task to a file."""

import posixpath
import re

from gitaudit.tasks.files import Files
from gitaudit.tasks.ids import leading_id
from gitaudit.tasks.markdown import STATUS_FIELD, dependencies, joined, priority, read_lines
from gitaudit.tasks.model import Mark, Task, known_state

_DONE_FOLDERS = ("done", "completed", "closed", "archive")
_NOT_A_TICKET = re.compile(r"(?i)[._]|(?:\d+[ _-])?(?:readme|index|template)\.")
_ID_IN_NAME = re.compile(
    r"(?:[A-Za-z][A-Za-z\d]*-){0,2}[A-Za-z]+[-_]?\d+(?:\.\d+)*[a-z]?(?![^\W_])"
)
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
    for name in sorted(files.names_in(folder), key=_by_number):
        path = posixpath.normpath(posixpath.join(folder, name))
        if is_markdown(name) and not _NOT_A_TICKET.match(name) and (text := files.text(path)):
            tasks.append(_ticket(path, text))
    return tasks


def _by_number(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name.lower())


def _ticket(path: str, text: str) -> Task:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    lines = read_lines(text)
    heading = next((line.heading for line in lines if line.level), "")
    id_in_heading, title = leading_id(heading)
    in_name, number = _ID_IN_NAME.match(stem), _NUMBER_IN_NAME.match(stem)
    # `add-oauth2.md` has no id in its name, so the heading's wins.
    if in_name and not re.match(r"[A-Z]|[a-z]+[-_]?\d", stem):
        in_name = None
    task_id = in_name[0] if in_name else id_in_heading or (number[0] if number else stem)
    status = STATUS_FIELD.search(text)
    state = status and known_state(status[1])
    return Task(
        id="-".join(task_id.split()),
        title=title or re.sub("[_-]+", " ", stem.removeprefix(task_id)).strip() or stem,
        body=joined(lines),
        state=state or "open",
        priority=priority(title, lines),
        depends_on=dependencies(title, lines),
        path=path,
        marks=(Mark(*status.span(1), "done", "open"),) if status and state else (),
    )
