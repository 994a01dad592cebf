"""What the followers of all session logs share."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gitaudit.agents.fields import MAX_LINE, Fields, parse_json
from gitaudit.record import Tokens


class ModelCall(NamedTuple):
    """What one call of a model used."""

    model: str
    tokens: Tokens | None


def is_session_id(text: str) -> bool:
    """Return whether an id that an agent gave is safe to put in a path or a glob."""
    return bool(re.fullmatch(r"[\w-]{1,64}", text))


class GrowingLog:
    """A file of JSON lines that an agent is still writing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0

    def new_entries(self) -> Iterator[Fields]:
        """Yield each line that has been completed since the last call."""
        try:
            if not self.path.is_file():  # opening a pipe would hang
                return
            with self.path.open("rb") as file:
                file.seek(self._offset)
                while (line := file.readline(MAX_LINE)).endswith(b"\n") or len(line) == MAX_LINE:
                    self._offset += len(line)
                    yield Fields(parse_json(line))
        except OSError:
            return
