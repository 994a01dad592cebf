"""A stream outside any run: a file, or stdin. Its rows are addressed by line: `FILE:LINE[.N]`."""

import codecs
import io
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import BinaryIO

from gitaudit.agents.events import Event
from gitaudit.agents.fields import MAX_LINE, Fields, parse_json
from gitaudit.agents.registry import adapter, recognise
from gitaudit.transcripts.format import BLOCK, Row, cleaned, summary
from gitaudit.transcripts.grep import GrepFailed, lines_containing
from gitaudit.transcripts.pattern import Pattern
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.text import natural_order

STDIN = "stdin"
_LINES_TO_RECOGNISE = 200
_DOCUMENT_START = rb"\s*(\[\s*\{|\{\s*\n)"


class StreamFile:
    def __init__(self, path: str, agent: str | None = None) -> None:
        """`-` is stdin. Without `agent`, the stream's first lines say which one printed it."""
        self.name = self.path = STDIN if path in ("-", STDIN) else path
        self._named_agent = agent

    @cached_property
    def agent(self) -> str:
        if self._named_agent:
            return adapter(self._named_agent).name
        return recognise(piece for _, piece in islice(self._lines(), _LINES_TO_RECOGNISE))

    @cached_property
    def file(self) -> str:
        """The path to read. A pipe can be read only once, so it is copied to a temporary file."""
        if self.path != STDIN and os.path.isfile(self.path):
            return self.path
        self._copy = tempfile.NamedTemporaryFile(prefix="gitaudit-")  # noqa: SIM115
        with open(sys.stdin.fileno() if self.path == STDIN else self.path, "rb") as pipe:
            shutil.copyfileobj(pipe, self._copy)
        self._copy.flush()
        return self._copy.name

    @property
    def greppable(self) -> bool:
        """Whether grep finds every match. Gemini can split a word between two lines."""
        return self.agent != "gemini" and not self._is_document

    def open_raw(self) -> BinaryIO:
        return open(self.file, "rb")

    def rows(self, start: int = 1) -> Iterator[Row]:
        return islice(self._read(self._lines(), with_summary=True), start - 1, None)

    def candidates(self, pattern: Pattern) -> Iterator[Row]:
        """Yield a subset of the rows that includes every match."""
        if pattern.json_keyword and self.greppable:
            return self._read(self._grep_lines(pattern), with_summary=False)
        return self._read(self._lines(), with_summary=False)

    def _grep_lines(self, pattern: Pattern) -> Iterator[tuple[int, bytes]]:
        last_line = 0
        try:
            lines = lines_containing(
                pattern.json_keyword, self.file, ignore_case=pattern.ignore_case
            )
            for last_line, piece in lines:
                yield last_line, piece
        except GrepFailed:
            yield from ((number, piece) for number, piece in self._lines() if number > last_line)

    def row(self, position: str) -> Row:
        for row in self.rows():
            if row.address == f"{self.name}:{position}":
                return row
        raise GitauditError(
            f"{self.name} has no row {position}", f"`gitaudit outline {self.name}` lists its rows."
        )

    def _read(self, lines: Iterable[tuple[int, bytes]], *, with_summary: bool) -> Iterator[Row]:
        reader = adapter(self.agent).reader(None)
        number = 0
        for number, piece in lines:
            yield from self._numbered(number, reader.feed(piece))
        closing = reader.drain()
        if with_summary and (figures := summary(reader.finish(None))):
            closing.append(figures)
        yield from self._numbered(number + 1, closing)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield each line with its number and a newline, as grep gives them."""
        number = 1
        piece = b"\n"
        with self._open_lines() as file:
            for piece in iter(lambda: file.readline(BLOCK), b""):
                yield number, piece
                if piece.endswith(b"\n"):
                    number += 1
        if not piece.endswith(b"\n"):
            yield number, b"\n"

    def _numbered(self, line: int, events: Iterable[Event]) -> Iterator[Row]:
        parts = (part for event in events for part in cleaned(event))
        for number, part in enumerate(parts, 1):
            yield Row(f"{self.name}:{line}" + (f".{number}" if number > 1 else ""), part)

    @cached_property
    def _is_document(self) -> bool:
        """Whether the file is one JSON document: an array of events, or one indented event."""
        with self.open_raw() as file:
            return bool(re.match(_DOCUMENT_START, file.read(100).removeprefix(codecs.BOM_UTF8)))

    def _open_lines(self) -> BinaryIO:
        """Open the stream with one event to a line, converting a document if need be."""
        if not self._is_document:
            return self.open_raw()
        with self.open_raw() as file:
            data = file.read(MAX_LINE + 1)
        if len(data) > MAX_LINE:
            raise LimitError(
                f"{self.name} is one JSON document of over 8 MB",
                "Give it with one event to a line, as `jq -c '.[]'` prints it.",
            )
        document = parse_json(data)
        events = document if isinstance(document, list) else [document]
        if not any("type" in Fields(event) for event in events):
            return io.BytesIO(data)
        return io.BytesIO("".join(f"{json.dumps(event)}\n" for event in events).encode())


def is_stream_file(target: str) -> bool:
    return target in ("-", STDIN) or os.path.exists(target)


def split_stream_address(target: str) -> tuple[str, str] | None:
    """Split `FILE:LINE[.N]` into the file and the position. Return None for other text."""
    parts = re.fullmatch(r"(.+):(\d+(?:\.\d+)?)", target, re.DOTALL)
    return (parts[1], parts[2]) if parts and is_stream_file(parts[1]) else None


def stream_files_at(target: str, agent: str | None = None) -> list[StreamFile]:
    """Return the stream at `target`, or the streams in that folder."""
    if not os.path.isdir(target):
        return [StreamFile(target, agent)]
    names = sorted(os.listdir(target), key=natural_order)
    paths = [os.path.join(target, name) for name in names if not name.startswith(".")]
    if streams := [StreamFile(path, agent) for path in paths if os.path.isfile(path)]:
        return streams
    raise GitauditError(f"the folder {target} holds no files", "Name a stream file or a run.")
