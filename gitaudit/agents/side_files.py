"""Files that an agent keeps beside its stream. It may have put anything there."""

from collections.abc import Iterator
from pathlib import Path

from gitaudit.agents.fields import MAX_LINE, Fields, parse_json


def side_file(path: Path) -> Iterator[bytes]:
    """Its lines; none if it cannot be read."""
    try:
        if path.is_file():  # opening a pipe would hang
            with path.open("rb") as file:
                yield from iter(lambda: file.readline(MAX_LINE), b"")
    except OSError:
        return


def side_document(path: Path) -> Fields:
    """The one JSON object that it holds; empty if it cannot be read."""
    data = bytearray()
    for line in side_file(path):
        data += line
        if len(data) > MAX_LINE:
            return Fields()
    return Fields(parse_json(bytes(data)))
