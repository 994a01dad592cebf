"""A stream outside any run: a file, or stdin. Its rows are addressed by line: `FILE:LINE[.N]`."""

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
from gitaudit.agents.reader import Reader
from gitaudit.agents.registry import PLAIN, adapter, recognise
from gitaudit.errors import GitauditError, LimitError
from gitaudit.live.needle import Needle
from gitaudit.live.rows import BLOCK, Row, cleaned, summary

STDIN = "stdin"
_DOCUMENT_START = rb"\s*(\[\s*\{|\{\s*\n)"


class Loose:
    def __init__(self, path: str, agent: str | None = None) -> None:
        """`-` is stdin. Without `agent`, the stream's first lines say which one printed it."""
        self.name = self.path = STDIN if path in ("-", STDIN) else path
        self._named_agent = agent
        self._copy: BinaryIO | None = None

    @cached_property
    def agent(self) -> str:
        if self._named_agent:
            return adapter(self._named_agent).name
        with self._open_lines() as file:
            return recognise(file.read(4 * BLOCK).split(b"\n")[:200])

    def open_raw(self) -> BinaryIO:
        if self.path != STDIN and os.path.isfile(self.path):
            return open(self.path, "rb")
        if not self._copy:  # a pipe can be read only once
            self._copy = tempfile.TemporaryFile()  # noqa: SIM115
            with open(sys.stdin.fileno() if self.path == STDIN else self.path, "rb") as pipe:
                shutil.copyfileobj(pipe, self._copy)
        self._copy.flush()
        again = open(os.dup(self._copy.fileno()), "rb")  # noqa: SIM115
        again.seek(0)
        return again

    def rows(self, start: int = 1) -> Iterator[Row]:
        return islice(self._read(None), start - 1, None)

    def candidates(self, needle: Needle) -> Iterator[Row]:
        """Some of the rows, among them all that match."""
        # Gemini prints its words in fragments, so its stream may hold a word in no one place.
        return self._read(None if self.agent == "gemini" else needle)

    def row(self, place: str) -> Row:
        for row in self.rows():
            if row.address == f"{self.name}:{place}":
                return row
        raise GitauditError(
            f"{self.name} has no row {place}", f"`gitaudit outline {self.name}` lists its rows."
        )

    def _read(self, needle: Needle | None) -> Iterator[Row]:
        reader = adapter(self.agent).reader(None)
        lines_done, mid_line = 0, False
        with self._open_lines() as file:
            while block := file.read(BLOCK) + file.readline(BLOCK):
                whole_lines = not mid_line and block.endswith(b"\n")
                mid_line = not block.endswith(b"\n")
                if needle and whole_lines and not needle.may_be_in(block, json=True):
                    lines_done += len(block) - len(
                        block.replace(b"\n", b"")
                    )  # 4x quicker than count
                    continue
                for line in io.BytesIO(block):
                    yield from self._numbered(lines_done + 1, reader.feed(line))
                    lines_done += line.endswith(b"\n")
        yield from self._numbered(lines_done + 1, self._closing(reader, whole=not needle))

    def _closing(self, reader: Reader, *, whole: bool) -> Iterator[Event]:
        yield from reader.drain()
        if whole and (closing := summary(reader.finish(None))):
            yield closing

    def _numbered(self, line: int, events: Iterable[Event]) -> Iterator[Row]:
        parts = (part for event in events for part in cleaned(event))
        for number, part in enumerate(parts, 1):
            yield Row(f"{self.name}:{line}" + (f".{number}" if number > 1 else ""), part)

    def _open_lines(self) -> BinaryIO:
        """One event to a line, even if the file is an array of them or one indented event."""
        file = self.open_raw()
        start = file.read(100).removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"")
        if start.startswith((b"\xff\xfe", b"\xfe\xff")):
            file.close()
            raise GitauditError(f"{self.name} is UTF-16", "Save it as UTF-8.")
        file.seek(0)
        if self._named_agent == PLAIN or not re.match(_DOCUMENT_START, start):
            return file
        with file:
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


def is_loose(target: str) -> bool:
    return target in ("-", STDIN) or os.path.exists(target)


def split_loose_address(target: str) -> tuple[str, str] | None:
    """The file and the place in `FILE:LINE[.N]`."""
    parts = re.fullmatch(r"(.+):(\d+(?:\.\d+)?)", target, re.DOTALL)
    return (parts[1], parts[2]) if parts and is_loose(parts[1]) else None


def loose_at(target: str, agent: str | None = None) -> list[Loose]:
    """That stream, or those in that folder."""
    if not os.path.isdir(target):
        return [Loose(target, agent)]
    names = sorted(os.listdir(target), key=lambda name: re.sub(r"\d+", _padded, name))
    paths = [os.path.join(target, name) for name in names if not name.startswith(".")]
    if streams := [Loose(path, agent) for path in paths if os.path.isfile(path)]:
        return streams
    raise GitauditError(f"the folder {target} holds no files", "Name a stream file or a run.")


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)
