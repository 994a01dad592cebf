"""Which of Task Master's tags a checkout works on."""

import posixpath

from gitaudit.tasks.files import Files
from gitaudit.tasks.json_values import parse, text_of
from gitaudit.util.text import file_text

DEFAULT_TAG = "master"


def state_path(list_path: str) -> str | None:
    """Return the file in which Task Master would name the current tag of this list."""
    path = posixpath.normpath(f"{list_path}/../../state.json")
    is_task_masters = posixpath.basename(posixpath.dirname(path)) == ".taskmaster"
    return path if is_task_masters and not path.startswith("..") else None


def named_tag(list_path: str, files: Files) -> str:
    """Return the current tag, or nothing if no file names one."""
    path = state_path(list_path)
    if not path or not (data := files.read_setting(path)):
        return ""
    state = parse(path, file_text(path, data)).value
    return text_of(state.get("currentTag")) if isinstance(state, dict) else ""
