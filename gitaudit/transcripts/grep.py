"""Finds a word with grep, which scans text several times faster than Python can."""

import os
import subprocess
from collections.abc import Iterator, Sequence

from gitaudit.agents.fields import MAX_LINE

# Grep holds a whole line in memory, so on an enormous one it must give up.
_GREP = ("sh", "-c", 'ulimit -v 120000; exec grep -a -F "$@"', "sh")
_FILES_AT_ONCE = 500


class GrepFailed(Exception):
    """The caller must read the file itself."""


def files_containing(word: bytes, paths: Sequence[str], *, ignore_case: bool) -> set[str]:
    """Return the paths that contain `word`, and any that grep could not read."""
    found: set[str] = set()
    for start in range(0, len(paths), _FILES_AT_ONCE):
        batch = paths[start : start + _FILES_AT_ONCE]
        try:
            output = b"".join(_grep(word, batch, ignore_case, "-l", "--null"))
            found.update(os.fsdecode(output).split("\0"))
        except GrepFailed:
            found.update(batch)
    return found


def lines_containing(word: bytes, path: str, *, ignore_case: bool) -> Iterator[tuple[int, bytes]]:
    """Yield each line that contains `word`, with its number. A very long one comes in pieces."""
    number = 0
    mid_line = False
    for piece in _grep(word, [path], ignore_case, "-n"):
        if not mid_line:
            digits, _, piece = piece.partition(b":")
            number = int(digits)
        mid_line = not piece.endswith(b"\n")
        yield number, piece


def _grep(word: bytes, paths: Sequence[str], ignore_case: bool, *options: str) -> Iterator[bytes]:
    if ignore_case:
        options += ("-i",)
    with subprocess.Popen(
        [*_GREP, *options, "-e", word, "--", *paths],
        env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as grep:
        try:
            while grep.stdout and (piece := grep.stdout.readline(MAX_LINE)):
                yield piece
        except GeneratorExit:
            grep.kill()
            raise
    if grep.returncode not in (0, 1):
        raise GrepFailed
