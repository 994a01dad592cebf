"""Reads objects through `git cat-file`, one at a time or in bulk."""

import os
import subprocess
import threading
import weakref
from collections.abc import Collection, Generator, Iterable
from contextlib import suppress
from typing import IO, NamedTuple

from gitaudit.git.commit import Commit
from gitaudit.git.repo import SMALL_MAPS, GitError, Repo
from gitaudit.util.errors import LimitError

MAX_COMMIT_BYTES = 4_000_000
MAX_BLOB_BYTES = 32_000_000
# In a partial clone, git would otherwise fetch each missing object by itself.
NO_LAZY_FETCH = {"GIT_NO_LAZY_FETCH": "1"}
_ONE_BY_ONE = (*SMALL_MAPS, "cat-file", "--batch")


class GitObject(NamedTuple):
    id: str
    kind: str
    data: bytes


class ObjectReader:
    """One long-lived process, which ends with this reader."""

    def __init__(self, repo: Repo) -> None:
        self._repo = weakref.proxy(repo)
        self._git: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def read(self, name: str) -> GitObject | None:
        """The object that an id or `REVISION:path` names, if it exists."""
        if "\n" in name:
            return None
        with self._turn:
            if self._git is None or self._git.poll() is not None:  # Ctrl-C reaches git too
                self._git = self._repo.spawn(*_ONE_BY_ONE, stdin=subprocess.PIPE)
                weakref.finalize(self, _end, self._git)
            git = self._git
            assert git.stdin and git.stdout
            try:
                git.stdin.write(os.fsencode(name) + b"\n")
                git.stdin.flush()
                return _next_object(git.stdout)
            except BaseException:  # half an answer is left in the pipe
                _end(git)
                self._git = None
                raise

    def blob(self, name: str) -> bytes | None:
        found = self.read(name)
        return found.data if found and found.kind == "blob" else None

    def commit(self, name: str) -> Commit:
        found = self.read(name)
        if found is None or found.kind != "commit":
            raise GitError(f"commit {name} is not in this repository", "Run `git fetch`.")
        return Commit(found.id, found.data)


def read_objects(repo: Repo, ids: Iterable[str]) -> Generator[GitObject, None, None]:
    """Each object in turn, while git reads ahead."""
    from gitaudit.git.stream import streaming

    ids = list(ids)
    if not ids:
        return
    with streaming(repo, "cat-file", "--batch", "--buffer", lines=ids, env=NO_LAZY_FETCH) as stdout:
        for object_id in ids:
            found = _next_object(stdout)
            if found is None:
                raise GitError(f"object {object_id} is not in this repository", "Run `git fetch`.")
            yield found


def object_sizes(repo: Repo, ids: Iterable[str]) -> dict[str, int]:
    """The size in bytes of each object that is here."""
    asked = "".join(f"{object_id}\n" for object_id in ids).encode()
    form = "--batch-check=%(objectname) %(objectsize)"
    words = repo.text("cat-file", form, "--buffer", input=asked, env=NO_LAZY_FETCH).split()
    answers = zip(words[::2], words[1::2], strict=True)
    return {object_id: int(size) for object_id, size in answers if size != "missing"}


def read_commits(repo: Repo, ids: Collection[str]) -> Generator[Commit, None, None]:
    for commit_id, found in zip(ids, read_objects(repo, ids), strict=True):
        yield Commit(commit_id, found.data)  # the caller's string, so that an id is in memory once


def _next_object(stdout: IO[bytes]) -> GitObject | None:
    header = stdout.readline()
    if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
        return None
    if not header:
        raise GitError("git cat-file ended early", "Check the repository with `git fsck`.")
    object_id, kind, written_size = header.decode().split()
    size, limit = int(written_size), MAX_COMMIT_BYTES if kind == "commit" else MAX_BLOB_BYTES
    if size > limit:
        raise LimitError(
            f"{kind} {object_id[:12]} is {size:,} bytes, and the limit is {limit:,}",
            "Shorten the commit's message." if kind == "commit" else "Make the file smaller.",
        )
    data = stdout.read(size)
    if not stdout.read(1):
        raise GitError(f"{kind} {object_id} is cut short", "Check the repository with `git fsck`.")
    return GitObject(object_id, kind, data)


def _end(git: "subprocess.Popen[bytes]") -> None:
    git.kill()
    with suppress(BrokenPipeError), git:
        pass
