"""Finds where a bracketed stretch of Rust or JavaScript ends."""

import re

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING = r'"(?:\\.|[^"\\])*"'
RUST_TEXT = re.compile(
    rf"""{_COMMENT}|\bb?r(#*)".*?"\1|{_STRING}|'(?:\\[^\n][^'\n]*|[^'\\\n])'""", re.DOTALL
)
JAVASCRIPT_TEXT = re.compile(rf"{_COMMENT}|{_STRING}|'(?:\\.|[^'\\\n])*'|`[^`]*`", re.DOTALL)


def blanked(source: str, text: re.Pattern[str]) -> str:
    """Return the source with spaces in place of its comments and literals."""
    return text.sub(lambda found: " " * len(found[0]), source)


def end_of(code: str, start: int, ends: str) -> int:
    """Return the position after the first of `ends` that is outside brackets, in blanked code.

    A bracket that closes one from before `start` ends the stretch too, and is not part of it.
    """
    depth = 0
    for mark in re.compile(r"[][(){};,]").finditer(code, start):
        if mark[0] in "([{":
            depth += 1
        elif mark[0] in ")]}":
            depth -= 1
        if depth < 0:
            return mark.start()
        if depth == 0 and mark[0] in ends:
            return mark.end()
    return len(code)
