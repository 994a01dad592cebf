"""The columns of a Backlog.md board, which each project names for itself."""

import posixpath
import re
from typing import NamedTuple

from gitaudit.tasks.files import Files
from gitaudit.tasks.model import TaskState, known_state

_STATUSES = re.compile(r"(?m)^statuses: *(?:\[([^\]]*)\]|((?:\s*\n *- .*)+))")


class Board(NamedTuple):
    columns: list[str]
    to_do: str
    done: str


def read_board(folder: str, files: Files) -> Board | None:
    """Return the board in Backlog.md's settings, if `folder` is its folder or its `tasks`."""
    places = (folder, posixpath.dirname(folder))
    paths = [posixpath.join(place, "config.yml") for place in places]
    if any(posixpath.basename(place).lstrip(".") == "backlog" for place in places):
        paths.append("backlog.config.yml")
    for path in paths:
        if found := _STATUSES.search((files.read(path) or b"").decode("utf-8-sig", "replace")):
            written = re.split(r",|\n *- ", found[1] or found[2] or "")
            if columns := [name for each in written if (name := each.strip(" \r\n\"'"))]:
                to_do = _column_for("open", columns) or "To Do"
                return Board(columns, to_do, _column_for("done", columns[::-1]) or "Done")
    return None


def _column_for(state: TaskState, columns: list[str]) -> str | None:
    """Return the first column that could mean this state. A board may end in Won't Fix."""
    return next((column for column in columns if known_state(column) in (state, None)), None)
