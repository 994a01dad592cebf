"""The line of an iteration's entry that names the files which it changed."""

import re
from collections.abc import Sequence

from gitaudit.git.diff import FileChange
from gitaudit.log.entries import parse_entry
from gitaudit.record import Record
from gitaudit.util.text import listed, one_line

_MAX_PATHS = 10
_VERB = r"(?:Added|Changed|Deleted)"


def changed_files_line(changes: Sequence[FileChange]) -> str:
    """Return a line such as `Added a.py, b.py. Deleted c.py.`"""
    paths: dict[str, list[str]] = {"Added": [], "Changed": [], "Deleted": []}
    for change in changes:
        verb = "Changed" if change.old and change.new else "Added" if change.new else "Deleted"
        paths[verb].append(one_line(change.path))
    return " ".join(
        f"{verb} {listed(names, _MAX_PATHS)}." for verb, names in paths.items() if names
    )


def iteration_mark(record: Record) -> bytes:
    """Return the words by which an iteration's entry is found in a log."""
    return f", run {record.run}, iteration {record.iteration}\n".encode()


def files_changed_by(record: Record, log: bytes) -> set[str]:
    """Return the names in that line of an iteration's entry, or none if it is not to be found.

    In a list that was cut short, or that has an odd path, some name is not that of a file.
    """
    _, *after = log.split(iteration_mark(record))
    if len(after) != 1:
        return set()
    actions = parse_entry(after[0].partition(b"\n#")[0]).fields.get("Actions", "")
    lines = re.findall(rf"(?m)^{_VERB} (.*)\.$", actions)  # the agent's own words come first
    return set(re.split(rf", |\. {_VERB} ", lines[-1])) if lines else set()
