"""Has grep say where words stand. It skips through text several times faster than Python can."""

import os
import subprocess
from collections.abc import Iterator, Sequence

from gitaudit.agents.fields import MAX_LINE

# Grep holds a whole line in memory, so on an enormous one it must give up.
_GREP = ("sh", "-c", 'ulimit -v 120000; exec grep -a -F "$@"', "sh")
_FILES_AT_ONCE = 500


class GrepFailed(Exception):
    """The caller must read the file itself."""


def files_holding(words: Sequence[bytes], paths: Sequence[str], *, fold: bool) -> set[str]:
    """Those that hold one of `words`, and any that grep could not read."""
    holding: set[str] = set()
    for start in range(0, len(paths), _FILES_AT_ONCE):
        some = paths[start : start + _FILES_AT_ONCE]
        try:
            holding.update(
                os.fsdecode(b"".join(_grep(words, some, fold, "-l", "--null"))).split("\0")
            )
        except GrepFailed:
            holding.update(some)
    return holding


def lines_holding(words: Sequence[bytes], path: str, *, fold: bool) -> Iterator[tuple[int, bytes]]:
    """Each with its number. A very long line comes in several pieces."""
    number, mid_line = 0, False
    for piece in _grep(words, [path], fold, "-n"):
        if not mid_line:
            digits, _, piece = piece.partition(b":")
            number = int(digits)
        mid_line = not piece.endswith(b"\n")
        yield number, piece


def _grep(
    words: Sequence[bytes], paths: Sequence[str], fold: bool, *options: str
) -> Iterator[bytes]:
    with subprocess.Popen(
        [*_GREP, *options, *(["-i"] if fold else []), "-e", b"\n".join(words), "--", *paths],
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
