"""Runs `git blame`, and hands over its answers while it still looks for the rest."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.git.stream import streaming

_ALL_THAT_WAITS = 1 << 20


class BlameOptions(NamedTuple):
    """Git's own `-M`, `-C` and `-w`."""

    moves: bool = False
    copies: int = 0
    ignore_whitespace: bool = False


class Hunk(NamedTuple):
    """Lines in a row that come from one commit."""

    commit: str | None
    """None if they are not committed yet."""
    first: int
    length: int
    original_path: str
    original_first: int
    """Where they began in that commit."""
    author: str
    """As .mailmap has it."""
    time: int


@contextmanager
def blaming(
    repo: Repo, revisions: Sequence[str], path: str, options: BlameOptions, line: int | None = None
) -> Iterator[Iterator[list[Hunk]]]:
    """Start git, and yield an iterator over batches of hunks, in no order.

    With no revisions it reads the work tree. A batch is all that git found since the last one.
    """
    flags = ["--incremental", "--no-textconv", *["-C"] * options.copies]
    if options.moves:
        flags.append("-M")
    if options.ignore_whitespace:
        flags.append("-w")
    if line:
        flags.append(f"-L{line},{line}")
    command = ("blame", *flags, *revisions, "--", path)
    with streaming(repo, *command, env={"GIT_FLUSH": "1"}) as stdout:
        yield _batches(stdout)


def passes_over_edits(repo: Repo, options: BlameOptions) -> bool:
    """Return whether git may give a line to a commit in which it had another text."""
    return options.ignore_whitespace or repo.setting("blame.ignoreRevsFile") is not None


def _batches(stdout: BufferedReader) -> Iterator[list[Hunk]]:
    authors: dict[str, str] = {}  # git names a commit's author only once
    times: dict[str, int] = {}
    commit = numbers = ""
    rest = b""
    while chunk := stdout.read1(_ALL_THAT_WAITS):
        whole, _, rest = (rest + chunk).rpartition(b"\n")
        batch = []
        for line in os.fsdecode(whole).split("\n"):
            key, _, value = line.partition(" ")
            if not commit:
                commit = key
                numbers = value
            elif key == "author":
                authors[commit] = value
            elif key == "author-time":
                times[commit] = int(value)
            elif key == "filename":
                original, first, length = map(int, numbers.split())
                committed = commit if commit.strip("0") else None
                place = (first, length, _path(value), original)
                batch.append(Hunk(committed, *place, authors[commit], times[commit]))
                commit = ""
        yield batch


def _path(written: str) -> str:
    if not written.startswith('"'):
        return written
    from gitaudit.git.patch import unquoted_path  # loads unidiff

    return unquoted_path(written)
