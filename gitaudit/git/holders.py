"""Finds the commits that hold a path, some twenty times quicker than `git log -- PATH` does."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from gitaudit.git.repo import SMALL_MAPS, Repo

_TREES_PER_PROCESS = 8_000
# Neighbouring trees are deltas of each other, so a small cache serves as well as git's 96 MB.
_CAT_FILE = (*SMALL_MAPS, "-c", "core.deltaBaseCacheLimit=4m", "cat-file", "--buffer")


class Holders:
    """Looks for any of `paths`, in git processes that work while the caller adds more commits."""

    def __init__(self, repo: Repo, paths: Sequence[str]) -> None:
        self._repo = repo
        self._paths = paths
        self._waiting: dict[str, str] = {}
        self._searches: list[Future[list[str]]] = []
        self._workers = ThreadPoolExecutor(2)

    def add(self, commit: str, tree: str) -> None:
        self._waiting[commit] = tree
        if len(self._waiting) >= _TREES_PER_PROCESS:
            self._searches.append(self._workers.submit(self._search, self._waiting))
            self._waiting = {}

    def found(self) -> set[str]:
        """Return the added commits that hold a path. Call this last."""
        with self._workers:
            last = self._search(self._waiting)
            return set(last).union(*(search.result() for search in self._searches))

    def _search(self, trees: dict[str, str]) -> list[str]:
        asked = "".join([f"{tree}:{path}\n" for path in self._paths for tree in trees.values()])
        answers = self._repo.text(*_CAT_FILE, "--batch-check=found", input=asked.encode())
        commits = [*trees] * len(self._paths)
        pairs = zip(commits, answers.splitlines(), strict=True)
        return [commit for commit, answer in pairs if answer == "found"]
