"""Text as it is shown. That of other people must not act on a terminal or break a line."""

import re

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
    """Printable text on a single line, cut to `width` characters."""
    line = printable(" ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def natural_order(name: str) -> str:
    """A key that sorts `2.md` before `10.md`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.lower())


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 commit`, `2,000 commits`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
