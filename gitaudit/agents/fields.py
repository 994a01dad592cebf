"""Reads an agent's JSON, whose shape is not promised: an odd field is empty, never an error."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

MAX_LINE = 8 * 1024 * 1024
# Parsed, `{}` takes twenty times its length, so a line's length alone does not bound memory.
_MAX_CONTAINERS = 300_000
_MAX_NUMBER = 10**12
_MAX_TIMESTAMP = 10**10


class Fields:
    """A JSON object, with a typed getter for each kind of value."""

    __slots__ = ("raw",)

    def __init__(self, value: object = None) -> None:
        self.raw: dict[str, Any] = value if isinstance(value, dict) else {}

    def __bool__(self) -> bool:
        return bool(self.raw)

    def __contains__(self, key: str) -> bool:
        return self.raw.get(key) is not None

    def __getitem__(self, key: str) -> "Fields":
        return Fields(self.raw.get(key))

    def text(self, key: str) -> str:
        value = self.raw.get(key)
        return value if isinstance(value, str) else ""

    def flag(self, key: str) -> bool:
        return self.raw.get(key) is True

    def number(self, key: str) -> float | None:
        value: Any = self.raw.get(key)
        return value if type(value) in (int, float) and 0 <= value < _MAX_NUMBER else None

    def count(self, key: str) -> int:
        return int(self.number(key) or 0)

    def objects(self, key: str) -> list["Fields"]:
        value = self.raw.get(key)
        return [Fields(item) for item in value] if isinstance(value, list) else []

    def items(self) -> list[tuple[str, "Fields"]]:
        return [(key, Fields(value)) for key, value in self.raw.items()]

    def content(self, key: str) -> str:
        """Return text that comes either as a string or as a list of blocks."""
        blocks = (block.text("text") or f"[{block.text('type')}]" for block in self.objects(key))
        return self.text(key) or "\n".join(blocks)

    def timestamp(self, key: str) -> float | None:
        """Return seconds since the epoch, from an ISO time or from milliseconds."""
        value = self.raw.get(key)
        if value is None:
            return None
        try:
            if isinstance(value, str):
                seconds = datetime.fromisoformat(value).timestamp()
            else:
                seconds = value / 1000
        except (ValueError, TypeError, OverflowError):
            return None
        return seconds if 0 < seconds < _MAX_TIMESTAMP else None

    def as_text(self) -> str:
        """Return a `key: value` line for each field, with strings unquoted."""
        return "\n".join(f"{key}: {_value_text(value)}" for key, value in self.raw.items())


def _value_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_value_text, value))
    if isinstance(value, dict):
        return Fields(value).as_text()
    return value if isinstance(value, str) else json.dumps(value)


def parse_json(data: bytes) -> object:
    """Parse JSON. Return None if it is invalid or past the limits."""
    if len(data) > _MAX_CONTAINERS and data.count(b"{") + data.count(b"[") > _MAX_CONTAINERS:
        return None
    try:
        return json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None


def read_lines(path: Path) -> Iterator[bytes]:
    """Yield the lines of a file that an agent wrote, or none if it cannot be read."""
    try:
        if path.is_file():  # opening a pipe would hang
            with path.open("rb") as file:
                yield from iter(lambda: file.readline(MAX_LINE), b"")
    except OSError:
        return


def read_json_file(path: Path) -> Fields:
    """Return the JSON object in a file that an agent wrote; empty if it cannot be read."""
    data = bytearray()
    for line in read_lines(path):
        data += line
        if len(data) > MAX_LINE:
            return Fields()
    return Fields(parse_json(bytes(data)))
