"""Reads JSON whose shape is not promised: a missing or odd field is empty, never an error."""

import json
from datetime import datetime
from typing import Any

MAX_LINE = 8 * 1024 * 1024
# Parsed, `{}` takes twenty times its length, so a line's length alone does not bound memory.
_MAX_CONTAINERS = 300_000
_MAX_NUMBER = 10**12
_LATEST_MOMENT = 10**10


class Fields:
    """A JSON object."""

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

    def each(self, key: str) -> list["Fields"]:
        value = self.raw.get(key)
        return [Fields(item) for item in value] if isinstance(value, list) else []

    def items(self) -> list[tuple[str, "Fields"]]:
        return [(key, Fields(value)) for key, value in self.raw.items()]

    def content(self, key: str) -> str:
        """Text that comes either as a string or as a list of blocks."""
        blocks = (block.text("text") or f"[{block.text('type')}]" for block in self.each(key))
        return self.text(key) or "\n".join(blocks)

    def moment(self, key: str) -> float | None:
        """An ISO time, or milliseconds since the epoch."""
        value = self.raw.get(key)
        if value is None:
            return None
        try:
            iso = isinstance(value, str)
            seconds: float = datetime.fromisoformat(value).timestamp() if iso else value / 1000
        except (ValueError, TypeError, OverflowError):
            return None
        return seconds if 0 < seconds < _LATEST_MOMENT else None

    def described(self) -> str:
        """A `key: value` line for each field, with strings as they are."""
        return "\n".join(f"{key}: {_spelled(value)}" for key, value in self.raw.items())


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_spelled, value))
    if isinstance(value, dict):
        return Fields(value).described()
    return value if isinstance(value, str) else json.dumps(value)


def parse_json(data: bytes) -> object:
    """None if it is not JSON, or is past the limits."""
    if len(data) > _MAX_CONTAINERS and data.count(b"{") + data.count(b"[") > _MAX_CONTAINERS:
        return None
    try:
        return json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
