"""The files that rules read: fetched ahead in bulk where that is possible, and kept briefly."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from gitaudit.git.diff import Entry
from gitaudit.git.partial import fetch_blobs, promisor_remote
from gitaudit.git.repo import GitError, Repo
from gitaudit.git.trees import TreeReader

_KEPT = 4
_WORTH_A_REQUEST = 8
_SUBMODULE_MODE = "160000"


class BlobCache:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.trees = TreeReader(repo.objects)
        self._recent: dict[str, bytes] = {}
        self._expected: set[str] = set()
        self._ahead: Iterator[tuple[str, bytes | None]] = iter(())

    def fetch(self, ids: Sequence[str]) -> None:
        """In a partial clone, get these blobs in one request."""
        if len(ids) >= _WORTH_A_REQUEST and self._promisor:
            fetch_blobs(self.repo, self._promisor, ids)

    def expect(self, versions: Mapping[str, str | None]) -> None:
        """Read these versions of a file ahead, in the order in which they will be asked for."""
        if len(versions) >= _WORTH_A_REQUEST:
            from gitaudit.git.versions import read_versions

            self.fetch(list(versions))
            self._expected, self._ahead = set(versions), read_versions(self.repo, versions)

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
        data = None
        while blob in self._expected:
            passed, data = next(self._ahead)
            self._expected.remove(passed)
        return self._ask(blob) if data is None else data

    def _ask(self, blob: str) -> bytes:
        data = self.repo.objects.blob(blob)
        if data is None:
            raise GitError(f"blob {blob} is not in this repository", "Run `git fetch`.")
        return data

    @cached_property
    def _promisor(self) -> str | None:
        return promisor_remote(self.repo)
