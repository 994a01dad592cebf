"""A check's output as rows of a transcript, each of which starts by naming the command."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitaudit.agents.events import Event
from gitaudit.transcripts.format import MAX_ROW_TEXT, Row, split_long
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line, printable

TOOL = "check"
_MAX_COMMAND = 1000
_PART_LENGTH = MAX_ROW_TEXT - 2 * _MAX_COMMAND
_LABEL = re.compile(r"check (?:passed|failed)( with the old tests)?(, continued)?: (.*)")


class CheckOutput(NamedTuple):
    command: str
    passed: bool
    old_tests: bool
    """Whether this was a replay."""
    output: str
    address: str
    """Of its first row."""


def check_events(
    command: str, output: str, *, passed: bool, old_tests: bool = False
) -> Iterator[Event]:
    """Yield the rows for one run of a check, with secrets masked."""
    label = "check passed" if passed else "check failed"
    if old_tests:
        label += " with the old tests"
    command = one_line(mask_secrets(command), _MAX_COMMAND)
    parts = list(split_long(mask_secrets(printable(output)), _PART_LENGTH)) or [""]
    for number, part in enumerate(parts):
        text = f"{label}{', continued' if number else ''}: {command}\n{part}"
        yield Event("notice" if passed else "error", text, TOOL, failed=not passed)


def check_outputs(rows: Iterable[Row]) -> list[CheckOutput]:
    """Return each run of a check in a transcript, with the parts of a long output joined."""
    found: list[CheckOutput] = []
    for address, event in rows:
        if event.tool != TOOL or event.kind not in ("notice", "error"):
            continue
        first_line, _, output = event.text.partition("\n")
        if not (label := _LABEL.fullmatch(first_line)):
            continue
        old_tests, continued, command = label.groups()
        if continued and found:
            found[-1] = found[-1]._replace(output=f"{found[-1].output}\n{output}")
        else:
            found.append(CheckOutput(command, not event.failed, bool(old_tests), output, address))
    return found
