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
from gitaudit.transcripts.grep import GrepFailed, lines_holding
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
        """Where its bytes are. A pipe can be read only once, so that is copied."""
        if self.path != STDIN and os.path.isfile(self.path):
            return self.path
        self._copy = tempfile.NamedTemporaryFile(prefix="gitaudit-")  # noqa: SIM115
        with open(sys.stdin.fileno() if self.path == STDIN else self.path, "rb") as pipe:
            shutil.copyfileobj(pipe, self._copy)
        self._copy.flush()
        return self._copy.name

    @property
    def greppable(self) -> bool:
        """Gemini prints its words in fragments, so its stream may hold a word in no one place."""
        return self.agent != "gemini" and not self._is_document

    def open_raw(self) -> BinaryIO:
        return open(self.file, "rb")

    def rows(self, start: int = 1) -> Iterator[Row]:
        return islice(self._read(self._lines(), whole=True), start - 1, None)

    def candidates(self, needle: Pattern) -> Iterator[Row]:
        """Some of the rows, among them all that match."""
        if needle.json_words and self.greppable:
            return self._read(self._lines_holding(needle), whole=False)
        return self._read(self._lines(), whole=False)

    def _lines_holding(self, needle: Pattern) -> Iterator[tuple[int, bytes]]:
        done = 0
        try:
            for done, piece in lines_holding(needle.json_words, self.file, fold=needle.fold):
                yield done, piece
        except GrepFailed:
            yield from (line for line in self._lines() if line[0] > done)

    def row(self, place: str) -> Row:
        for row in self.rows():
            if row.address == f"{self.name}:{place}":
                return row
        raise GitauditError(
            f"{self.name} has no row {place}", f"`gitaudit outline {self.name}` lists its rows."
        )

    def _read(self, lines: Iterable[tuple[int, bytes]], *, whole: bool) -> Iterator[Row]:
        reader, number = adapter(self.agent).reader(None), 0
        for number, piece in lines:
            yield from self._numbered(number, reader.feed(piece))
        closing = reader.drain()
        if whole and (figures := summary(reader.finish(None))):
            closing.append(figures)
        yield from self._numbered(number + 1, closing)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Numbered, and with a newline, as grep gives them."""
        number, piece = 1, b"\n"
        with self._open_lines() as file:
            for piece in iter(lambda: file.readline(BLOCK), b""):
                yield number, piece
                number += piece.endswith(b"\n")
        if not piece.endswith(b"\n"):
            yield number, b"\n"

    def _numbered(self, line: int, events: Iterable[Event]) -> Iterator[Row]:
        parts = (part for event in events for part in cleaned(event))
        for number, part in enumerate(parts, 1):
            yield Row(f"{self.name}:{line}" + (f".{number}" if number > 1 else ""), part)

    @cached_property
    def _is_document(self) -> bool:
        """An array of events, or one indented event."""
        with self.open_raw() as file:
            return bool(re.match(_DOCUMENT_START, file.read(100).removeprefix(codecs.BOM_UTF8)))

    def _open_lines(self) -> BinaryIO:
        """With one event to a line."""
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
    """The file and the place in `FILE:LINE[.N]`."""
    parts = re.fullmatch(r"(.+):(\d+(?:\.\d+)?)", target, re.DOTALL)
    return (parts[1], parts[2]) if parts and is_stream_file(parts[1]) else None


def stream_files_at(target: str, agent: str | None = None) -> list[StreamFile]:
    """That stream, or those in that folder."""
    if not os.path.isdir(target):
        return [StreamFile(target, agent)]
    names = sorted(os.listdir(target), key=natural_order)
    paths = [os.path.join(target, name) for name in names if not name.startswith(".")]
    if streams := [StreamFile(path, agent) for path in paths if os.path.isfile(path)]:
        return streams
    raise GitauditError(f"the folder {target} holds no files", "Name a stream file or a run.")
