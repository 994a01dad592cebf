"""The lines that a task added and removed, by which to tell whether a commit has its work."""

from collections.abc import Iterable
from typing import NamedTuple

from gitaudit.git.diff import FileChange, TreeEntry, tree_changes
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader

_HALF = 0.5


class _Edit(NamedTuple):
    added: set[bytes]
    removed: set[bytes]
    deletes: bool


class Footprint:
    def __init__(
        self, repo: Repo, trees: TreeReader, changes: Iterable[FileChange], *, is_shared: bool
    ) -> None:
        """`is_shared` says that the changes hold other tasks' lines too."""
        self._repo = repo
        self._is_shared = is_shared
        self._trees = trees
        self._files: dict[str, _Edit] = {}
        for change in changes:
            old, new = self._lines(change.old), self._lines(change.new)
            if old != new:
                self._files[change.path] = _Edit(new - old, old - new, deletes=not change.new)

    @property
    def paths(self) -> list[str]:
        return list(self._files)

    def is_in(self, commit: str) -> bool:
        """Return whether a commit has most of the work."""
        return self.share_in(commit) > _HALF

    def share_in(self, commit: str, moved: frozenset[bytes] = frozenset()) -> float:
        """Return how much of the work a commit has.

        A line is still there if it is in `moved`, which holds lines without their formatting.
        """
        kept = size = 0
        for path, (added, removed, deletes) in self._files.items():
            file = self._trees.file(commit, path)
            lines = self._lines(file)
            kept += sum(line in lines or _unformatted(line) in moved for line in added)
            kept += len(removed - lines) if file or deletes else 0
            size += len(added) + len(removed)
        return kept / size if size else 0

    def is_undone_by(self, commit: str, parent: str) -> bool:
        """Return whether a commit takes most of the work away, rather than move or format it."""
        if self.is_in(commit) or not self.is_in(parent):
            return False
        changes = tree_changes(self._repo, parent, commit)
        added = (self._lines(each.new) - self._lines(each.old) for each in changes)
        # A line that the task had removed is the old code coming back, however alike it looks.
        new = set().union(*added).difference(*(edit.removed for edit in self._files.values()))
        return self.share_in(commit, moved=frozenset(map(_unformatted, new))) <= _HALF

    def is_spared_by(self, commit: str, parent: str) -> bool:
        """Return whether a commit has the work, and changes none of its files."""
        file = self._trees.file
        same = all(file(commit, path) == file(parent, path) for path in self._files)
        return same and self.is_in(commit)

    def is_restored_by(self, commit: str, parent: str, *, ticks_it: bool) -> bool:
        """Return whether a commit brings the work back. With no tick, that takes more proof."""
        if not ticks_it:
            return self._has_added_lines(commit) and not self._has_added_lines(parent)
        if self._is_shared:
            return self.share_in(commit) > self.share_in(parent)
        return self.is_in(commit) and not self.is_in(parent)

    def _has_added_lines(self, commit: str) -> bool:
        """Go by additions alone: a move or a formatter also removes lines."""
        found = size = 0
        for path, edit in self._files.items():
            found += len(edit.added & self._lines(self._trees.file(commit, path)))
            size += len(edit.added)
        return 0 < found == size if self._is_shared else found > size * _HALF

    def _lines(self, file: TreeEntry | None) -> set[bytes]:
        text = self._repo.objects.blob(file.id) if file else None
        return {line.strip() for line in (text or b"").splitlines()} - {b""}


def _unformatted(line: bytes) -> bytes:
    """Return a line without what formatters change: spaces, quotes, commas and semicolons."""
    return line.translate(None, b" \t'\",;")
