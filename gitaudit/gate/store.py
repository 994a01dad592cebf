"""The files that rules read: fetched ahead in bulk where that is possible, and kept briefly."""

from collections.abc import Generator, Sequence
from functools import cached_property

from gitaudit.git.diff import Entry
from gitaudit.git.objects import GitObject, read_objects
from gitaudit.git.partial import fetch_blobs, promisor_remote
from gitaudit.git.repo import GitError, Repo
from gitaudit.git.trees import TreeReader

_KEPT = 4
_WORTH_A_REQUEST = 8
_SUBMODULE_MODE = "160000"


class Store:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.trees = TreeReader(repo.objects)
        self._recent: dict[str, bytes] = {}
        self._expected: set[str] = set()
        self._ahead: Generator[GitObject, None, None] | None = None

    def fetch(self, ids: Sequence[str]) -> None:
        """In a partial clone, get these blobs in one request."""
        if len(ids) >= _WORTH_A_REQUEST and self._promisor:
            fetch_blobs(self.repo, self._promisor, ids)

    def expect(self, ids: Sequence[str]) -> None:
        """Have git read these blobs ahead, in the order in which they will be asked for."""
        ids = list(dict.fromkeys(ids))
        if len(ids) >= _WORTH_A_REQUEST:
            self.fetch(ids)
            self._expected, self._ahead = set(ids), read_objects(self.repo, ids)

    def read(self, entry: Entry | None) -> bytes:
        """A file's bytes; none for a path that holds no file."""
        if entry is None or entry.mode == _SUBMODULE_MODE:
            return b""
        data = self._recent.pop(entry.id, None)
        if data is None:
            data = self._next(entry.id) if entry.id in self._expected else self._ask(entry.id)
        self._recent[entry.id] = data
        if len(self._recent) > _KEPT:
            del self._recent[next(iter(self._recent))]
        return data

    def _next(self, blob: str) -> bytes:
        expected, self._expected = self._expected, set()  # stays empty if the stream fails
        for found in self._ahead or ():
            expected.discard(found.id)
            if found.id == blob:
                self._expected = expected
                return found.data
        return self._ask(blob)

    def _ask(self, blob: str) -> bytes:
        data = self.repo.objects.blob(blob)
        if data is None:
            raise GitError(f"blob {blob} is not in this repository", "Run `git fetch`.")
        return data

    @cached_property
    def _promisor(self) -> str | None:
        return promisor_remote(self.repo)
