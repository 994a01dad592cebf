"""Hashes the lines that edits removed and added, whatever the settings and attributes say."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from gitaudit.git.numstat import PATHSPEC_MAGIC, all_but
from gitaudit.git.repo import Repo
from gitaudit.git.stream import streaming

BlobPair = tuple[str, str]
"""The ids of a file's old and new content."""

_PATCH = (
    *("-r", "-p", "--diff-filter=M", "--no-renames", "--full-index", "--text"),
    *("--no-ext-diff", "--no-textconv", "--ignore-submodules=all"),
    *("--diff-algorithm=myers", "--no-indent-heuristic"),
    # With no context git cuts off the files' common end first, which can shift a hunk.
    "--unified=1",
)


def hash_edits(
    repo: Repo, trees: Iterable[tuple[str, str]], ignored: Sequence[str] = ()
) -> dict[BlobPair, str]:
    """Return a hash of each edit to a text file, between each pair of an old and a new tree."""
    command = ("diff-tree", "--stdin", *_PATCH, "--", *all_but(ignored))
    env = {"GIT_FLUSH": "0", "GIT_DIFF_OPTS": "", **PATHSPEC_MAGIC}
    with streaming(repo, *command, lines=map(" ".join, trees), env=env) as stdout:
        return {edit.blobs: edit.digest() for edit in _read_edits(stdout) if not edit.is_binary}


class _Edit:
    """One file's removed and added lines, each in order, without their places in the file."""

    def __init__(self, blobs: BlobPair) -> None:
        self.blobs = blobs
        self.is_binary = False
        self._sides = {b"-": hashlib.sha256(), b"+": hashlib.sha256()}
        self._last_sign = b" "

    def add(self, line: bytes) -> None:
        """Take one line of a hunk."""
        if line.startswith(b"\\"):  # the line before has no newline; git translates the words
            line = b"\\"
        else:
            self._last_sign = line[:1]
        if side := self._sides.get(self._last_sign):
            side.update(line)
            self.is_binary |= b"\0" in line

    def digest(self) -> str:
        return " ".join(side.hexdigest() for side in self._sides.values())


def _read_edits(patch: Iterable[bytes]) -> Iterator[_Edit]:
    edit = None
    in_hunks = False
    for line in patch:
        if line.startswith(b"diff --git "):
            in_hunks = False
        elif line.startswith(b"index "):
            if edit:
                yield edit
            old, new = line.split()[1].decode().split("..")
            edit = _Edit((old, new))
        elif line.startswith(b"@@ "):
            in_hunks = True
        elif edit and in_hunks:
            edit.add(line)
    if edit:
        yield edit
