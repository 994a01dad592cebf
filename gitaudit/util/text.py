"""Formats text for display. Others' text must not control a terminal or break a line."""

import re
from collections.abc import Sequence

from gitaudit.util.errors import GitauditError

# The patterns stay strings, compiled on first use, because hooks import this file.
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
# Controls, line separators, direction overrides, and the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Drop escape sequences and replace every other control but newline and tab."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, "\ufffd", re.sub(_ESCAPE_SEQUENCE, "", text.replace("\r\n", "\n")))


def one_line(text: str, width: int | None = None) -> str:
    """Return the text printable, on a single line, and cut to `width` characters."""
    line = printable(" ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def natural_order(name: str) -> str:
    """Return a key that sorts `2.md` before `10.md`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.lower())


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in `1 commit` or `2,000 commits`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_size(size: int) -> str:
    """Return a number of bytes as in `512 B`, `1.5 kB` or `200 MB`."""
    scaled = float(size)
    for unit in ("B", "kB", "MB"):
        if scaled < 999.5:
            return f"{scaled:.3g} {unit}"
        scaled /= 1000
    return f"{round(scaled, 1):,g} GB"


def file_text(name: str, data: bytes) -> str:
    """Decode a UTF-8 file and drop any BOM.

    A NUL is refused too, because PowerShell's `>>` adds lines in UTF-16.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    raise GitauditError(f"{name} is not UTF-8 text, at line {line}", "Save it as UTF-8.")


def listed(names: Sequence[str], limit: int = 5) -> str:
    """Join names with commas, as in `a, b and 3 more` when there are over `limit`."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown
