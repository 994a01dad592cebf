"""Reads files for the rules, in bulk where that is possible, and caches the last few."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from gitaudit.git.diff import SUBMODULE_MODE, TreeEntry
from gitaudit.git.repo import GitError, Repo
from gitaudit.git.trees import TreeReader

_CACHE_SIZE = 4
_MIN_FOR_BULK_READ = 8  # pre-commit seldom reads so many, so git/objects.py is imported late


class BlobCache:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.trees = TreeReader(repo.objects)
        self._recent: dict[str, bytes] = {}
        self._expected: set[str] = set()
        self._ahead: Iterator[tuple[str, bytes | None]] = iter(())

    def fetch(self, ids: Sequence[str]) -> None:
        """Fetch these blobs in one request, if this is a partial clone."""
        if len(ids) >= _MIN_FOR_BULK_READ and self._promisor:
            from gitaudit.git.objects import fetch_blobs

            fetch_blobs(self.repo, self._promisor, ids)

    def expect(self, versions: Mapping[str, str | None]) -> None:
        """Read these versions of a file ahead, in the order in which they will be asked for."""
        if len(versions) >= _MIN_FOR_BULK_READ:
            from gitaudit.git.objects import read_versions

            self.fetch(list(versions))
            self._expected = set(versions)
            self._ahead = read_versions(self.repo, versions)

    def read(self, entry: TreeEntry | None) -> bytes:
        """Return a file's bytes, which are empty for a path that holds no file."""
        if entry is None or entry.mode == SUBMODULE_MODE:
            return b""
        data = self._recent.pop(entry.id, None)
        if data is None:
            data = (
                self._read_expected(entry.id)
                if entry.id in self._expected
                else self._read_one(entry.id)
            )
        self._recent[entry.id] = data
        if len(self._recent) > _CACHE_SIZE:
            del self._recent[next(iter(self._recent))]
        return data

    def _read_expected(self, blob: str) -> bytes:
        data = None
        while blob in self._expected:
            passed, data = next(self._ahead)
            self._expected.remove(passed)
        return self._read_one(blob) if data is None else data

    def _read_one(self, blob: str) -> bytes:
        data = self.repo.objects.blob(blob)
        if data is None:
            raise GitError(f"blob {blob} is not in this repository", "Run `git fetch`.")
        return data

    @cached_property
    def _promisor(self) -> str | None:
        from gitaudit.git.objects import promisor_remote

        return promisor_remote(self.repo)
