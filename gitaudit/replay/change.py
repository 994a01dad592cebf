"""A task's change, read file by file: the texts before and after, and which are the tests'."""

from collections.abc import Iterable
from typing import NamedTuple

from gitaudit.git.diff import REGULAR_MODES, TreeEntry, tree_changes
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.git.write import write_blob
from gitaudit.replay.paths import PathKind, classifier, is_code
from gitaudit.util.errors import LimitError


class Versions(NamedTuple):
    """A file's text before and after a task. That of a missing file is empty."""

    old: str
    new: str

    def lost_lines(self) -> set[str]:
        old, new = (set(map(str.strip, text.splitlines())) for text in self)
        return old - new


class Change:
    """The change from the commit `base` to `tree`. `test_globs` is `tests` in loop.toml."""

    def __init__(self, repo: Repo, base: str, tree: str, test_globs: Iterable[str]) -> None:
        self.repo = repo
        self.base = base
        self.tree = tree
        self.trees = TreeReader(repo.objects)
        self.files = {file.path: file for file in tree_changes(repo, base, tree)}
        self._kind_by_path = classifier(test_globs)
        self._kinds: dict[str, PathKind] = {}

    def kind_of(self, path: str) -> PathKind:
        return self._kinds.get(path) or self._kind_by_path(path)

    def count_as_tests(self, paths: Iterable[str]) -> None:
        """Take these files for the tests' own from now on, although their paths do not say so."""
        self._kinds |= {path: "test" if is_code(path) else "data" for path in paths}

    def versions(self, path: str) -> Versions:
        file = self.files[path]
        return Versions(self.text(file.old) or "", self.text(file.new) or "")

    def text(self, entry: TreeEntry | None) -> str | None:
        if not entry or entry.mode not in REGULAR_MODES:
            return None
        try:
            data = self.repo.objects.blob(entry.id) or b""
        except LimitError:
            return entry.id  # too large to read, and so no test
        return data.decode(errors="surrogateescape")

    def write(self, text: str, mode: str) -> TreeEntry:
        """Store a text as a blob, and return its entry."""
        return write_blob(self.repo, text.encode(errors="surrogateescape"))._replace(mode=mode)
