"""Finds the tool call that wrote a line of a file, by its text."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from gitaudit.agents.events import Event
from gitaudit.agents.steps import step_of
from gitaudit.transcripts.format import Row
from gitaudit.transcripts.stored import StoredTranscript

_WRITING_STEPS = ("Implementing", "Writing tests")
_REDIRECTED_TO = re.compile(r""">\s*['"]?([^\s'";|&<>]+)""")
# A tool's arguments stand one below the other, as `name: text`.
_ARGUMENT = re.compile(r"(?im)^((?:old|new)_?str(?:ing)?|content|file_?text|stream_?content): ")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update) File: (.*)")
_SHORTEST_PART = 8


class Fit(IntEnum):
    """How well a call explains a line."""

    FILE = 1  # it edits the file, and does not show the line
    PART = 2  # it writes a part of the line, or has it within a command
    LINE = 3

    @property
    def meaning(self) -> str:
        return {
            Fit.FILE: "edited the file; no row shows the line itself",
            Fit.PART: "probably wrote the line",
            Fit.LINE: "wrote the line",
        }[self]


class Edit(NamedTuple):
    iteration: int
    row: Row
    fit: Fit


def find_edit(transcripts: Iterable[StoredTranscript], path: str, line: str) -> Edit | None:
    """Return the call that best explains a line, given a task's transcripts, the newest first.

    Among equals it is the newest attempt's first call, since later ones repeat what they keep.
    """
    edits = (
        Edit(transcript.iteration, row, _fit(row.event, line.strip()))
        for transcript in transcripts
        for row in _edits_of(transcript, path)
    )
    return max(edits, key=lambda edit: edit.fit, default=None)


def _edits_of(transcript: StoredTranscript, path: str) -> Iterator[Row]:
    """Yield the calls that write and that name the file, unless the next row says they failed."""
    call = None
    for row in transcript.rows():
        event = row.event
        if call and not (event.kind == "tool_result" and event.failed and not event.detail):
            yield call
        call = row if event.kind == "tool_call" and _writes_to(event, path) else None
    if call:
        yield call


def _writes_to(call: Event, path: str) -> bool:
    if posixpath.basename(path) not in call.text + call.detail:
        return False
    names = _REDIRECTED_TO.findall(call.text)
    if step_of(call) in _WRITING_STEPS:
        words = re.findall(r"""[^\s,;'"<>|&()]+""", call.text)
        names += [call.text, *words, *_PATCHED_FILE.findall(f"{call.text}\n{call.detail}")]
    return any(_may_name(name, path) for name in names)


def _may_name(name: str, path: str) -> bool:
    """Return whether it is the file's absolute path, or its path from a folder above it."""
    if name.startswith("/"):
        return name.endswith(f"/{path}")
    return f"/{path}".endswith(f"/{posixpath.normpath(name)}")


def _fit(call: Event, line: str) -> Fit:
    if not line:
        return Fit.FILE
    whole = f"{call.text}\n{call.detail}"
    if _PATCHED_FILE.search(whole):
        added = [each[1:].strip() for each in whole.split("\n") if each.startswith("+")]
        return Fit.LINE if line in added else Fit.FILE
    start, *arguments = _ARGUMENT.split(whole)
    written = _lines(start)
    replaced: list[str] = []
    for name, text in zip(arguments[::2], arguments[1::2], strict=True):
        (replaced if name.lower().startswith("old") else written).extend(_lines(text))
    if written.count(line) > replaced.count(line):
        return Fit.LINE
    parts = (each for each in written if len(each) >= _SHORTEST_PART and each not in replaced)
    has_part = replaced and any(part in line for part in parts)
    return Fit.PART if has_part or line in call.text else Fit.FILE


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]
