"""Finds where a bracketed stretch of code starts or ends."""

import re

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING = r'"(?:\\.|[^"\\])*"'
QUOTED = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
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


def start_of(code: str, end: int) -> int:
    """Return the position of the bracket that the one before `end` closes, in blanked code."""
    depth = 0
    for position in reversed(range(end)):
        depth += (code[position] in ")]}") - (code[position] in "([{")
        if not depth:
            return position
    return 0
