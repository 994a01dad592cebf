"""OpenCode keeps its sessions in SQLite. A subagent is a child session, which its stream omits."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from gitaudit.agents.fields import MAX_LINE, Fields, parse_json

_QUERY_SECONDS = 2.0
_STEPS_BETWEEN_CHECKS = 100_000
_DESCENDANTS = """
    WITH RECURSIVE family(id, title) AS (
        SELECT id, title FROM session WHERE parent_id = ?
        UNION SELECT session.id, session.title FROM session JOIN family ON parent_id = family.id
    )
    SELECT id, title FROM family"""
_PARTS = "SELECT id FROM part WHERE session_id = ? ORDER BY id"
_PART = """
    SELECT CAST(part.data AS BLOB), CAST(message.data AS BLOB)
    FROM part JOIN message ON message.id = message_id WHERE part.id = ?"""


class Part(NamedTuple):
    """A finished piece of a subagent's message, in the shape that the stream gives its own."""

    subagent: str
    model: str
    fields: Fields


class Subagents:
    """The sessions that descend from one."""

    def __init__(self, data_folder: Path, session: str) -> None:
        self.found: set[str] = set()
        """The sessions that the last look read to their end."""
        self.is_calling = False
        """A model call had begun, and not finished."""
        self._folder = data_folder
        self._session = session
        self._seen: set[str] = set()
        self._calling: dict[str, bool] = {}

    def follow(self) -> Iterator[Part]:
        """Yield the parts that have been finished since the last call."""
        self.found = set()
        for path in self._databases():
            try:
                yield from self._read(path)
            except sqlite3.Error:  # it is busy or new, and is tried again; `found` tells of it
                continue
        self.is_calling = any(self._calling.values())

    def _databases(self) -> list[Path]:
        # A build from another channel than the stable one has that in the file's name.
        named = os.environ.get("OPENCODE_DB")
        paths = [self._folder / named] if named else self._folder.glob("opencode*.db")
        return [path for path in paths if path.is_file()]

    def _read(self, path: Path) -> Iterator[Part]:
        address = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=_QUERY_SECONDS)) as database:
            # The agent can write this file, so no query may take for ever, or fill the memory.
            deadline = time.monotonic() + _QUERY_SECONDS
            database.set_progress_handler(
                lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS
            )
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE * 8)
            for session, title in database.execute(_DESCENDANTS, [self._session]).fetchall():
                name = str(title).partition(" (@")[0] or "subagent"
                for (part_id,) in database.execute(_PARTS, [session]).fetchall():
                    if part_id in self._seen:
                        continue
                    row = database.execute(_PART, [part_id]).fetchone() or (b"", b"")
                    part, message = (Fields(parse_json(data or b"")) for data in row)
                    if message.text("role") != "assistant":
                        self._seen.add(part_id)
                    elif _is_finished(part):
                        self._seen.add(part_id)
                        if part.text("type") in ("step-start", "step-finish"):
                            self._calling[session] = part.text("type") == "step-start"
                        yield Part(name, message.text("modelID"), part)
                self.found.add(session)


def _is_finished(part: Fields) -> bool:
    if part.text("type") == "tool":
        return part["state"].text("status") in ("completed", "error")
    return part.text("type") not in ("text", "reasoning") or "end" in part["time"]
