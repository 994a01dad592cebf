"""Swaps other files into the work tree for a while, and puts the real ones back byte for byte."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gitaudit.git.diff import SUBMODULE_MODE, FileChange, TreeEntry, tree_changes
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import check_out, take_snapshot
from gitaudit.loop.workspace.store import StateStore
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.util.files import move_aside
from gitaudit.util.globs import with_parents

RESCUED_REF = "refs/gitaudit/rescued/replay"
_STATE = "swap"
_CLOCK_TICK = 0.02  # file times lag the clock by up to this


class Swap:
    """While files are swapped, the store lists them and holds copies: a crash loses nothing."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._store = StateStore(repo.git_dir)
        self._copies = self._store.folder / "swapped"

    @contextmanager
    def holding(self, files: str, tree: str, is_test: Callable[[str], bool]) -> Iterator[list[str]]:
        """Make the work tree, whose snapshot is `files`, hold `tree` during the block.

        The list that it yields is then filled with the tests that were written to meanwhile, as by
        a runner that updates snapshots. Those writes are undone, and kept at RESCUED_REF.
        """
        entries = {change.path: change.new for change in _changes(self._repo, files, tree)}
        shutil.rmtree(self._copies, ignore_errors=True)
        for path in entries:
            if self._is_file(path):
                _copy(Path(self._repo.root, path), self._copy_of(path))
        self._store.write(_STATE, [self._repo.resolve("HEAD"), list(entries)])
        written: list[str] = []
        try:
            self._write(entries)
            yield written
            changes = take_snapshot(self._repo, tree).changes
            # With other ignore rules, the user's ignored files would look new.
            same_rules = not any(change.path.endswith(".gitignore") for change in changes)
            undone = {
                change.path: change.old
                for change in changes
                if change.path in entries or (is_test(change.path) and (change.old or same_rules))
                if (change.new or change.old or TreeEntry("", "")).mode != SUBMODULE_MODE
            }
            if undone:
                self._keep_files()
                self._write({path: old for path, old in undone.items() if path not in entries})
                written += [path for path, old in undone.items() if old and is_test(path)]
        finally:
            self._put_back(list(entries))

    def recover(self) -> list[str]:
        """Put back the files that a crash left swapped, and return a note if there were any."""
        if not (stored := self._store.read(_STATE)):
            return []
        head, paths = stored
        if head != self._repo.resolve("HEAD"):  # the user has moved on, so the files are theirs
            self._copies.mkdir(exist_ok=True)
            kept = move_aside(self._copies, self._copies.with_name("before-replay"))
            self._store.remove(_STATE)
            return [f"A crash cut a replay short. The tests from before it are in {kept}."]
        self._keep_files()
        self._put_back(paths)
        return [f"A crash cut a replay short. Put the files back; the others are at {RESCUED_REF}."]

    def _copy_of(self, path: str) -> Path:
        """Return a name that no linter's glob matches: some look inside git's directory too."""
        return self._copies / f"{path}.orig"

    def _write(self, entries: Mapping[str, TreeEntry | None]) -> None:
        before = self._stamps(list(entries))
        for path in entries:
            self._remove(path)
        check_out(self._repo, {path: entry for path, entry in entries.items() if entry})
        self._outdate_caches(before)

    def _put_back(self, paths: list[str]) -> None:
        before = self._stamps(paths)
        for path in paths:
            self._remove(path)
        for path in paths:
            copy = self._copy_of(path)
            if copy.is_symlink() or copy.is_file():
                self._clear_the_way(path)
                _copy(copy, Path(self._repo.root, path))
        self._outdate_caches(before)
        self._store.remove(_STATE)
        shutil.rmtree(self._copies, ignore_errors=True)

    def _keep_files(self) -> None:
        head = self._repo.resolve("HEAD")
        tree = take_snapshot(self._repo, head).tree
        message = "The files as a replay left them"
        keep_tree(self._repo, RESCUED_REF, tree, [head] if head else [], message)

    def _stamps(self, paths: list[str]) -> dict[str, tuple[int, int]]:
        """Return the size and the second by which Python tells whether its bytecode is stale."""
        sources = [path for path in paths if path.endswith(".py") and self._is_file(path)]
        stats = {path: os.lstat(Path(self._repo.root, path)) for path in sources}
        return {path: (stat.st_size, int(stat.st_mtime)) for path, stat in stats.items()}

    def _outdate_caches(self, before: Mapping[str, tuple[int, int]]) -> None:
        """Give a later second to each file whose stamp is that of the text which it replaced."""
        now = self._stamps(list(before))
        if alike := [path for path, stamp in now.items() if stamp == before[path]]:
            time.sleep(1 + _CLOCK_TICK - time.time() % 1)
            for path in alike:
                os.utime(Path(self._repo.root, path), follow_symlinks=False)

    def _is_file(self, path: str) -> bool:
        """Return whether a file or a link is at the path, and no link leads to it."""
        root = self._repo.root
        if any(Path(root, folder).is_symlink() for folder in with_parents(path)[:-1]):
            return False
        return Path(root, path).is_symlink() or Path(root, path).is_file()

    def _remove(self, path: str) -> None:
        if self._is_file(path):
            os.unlink(Path(self._repo.root, path))
            with suppress(OSError):  # the folder is not empty
                for folder in reversed(with_parents(path)[:-1]):
                    if Path(self._repo.root, folder) != Path.cwd():
                        os.rmdir(Path(self._repo.root, folder))

    def _clear_the_way(self, path: str) -> None:
        """Move away what a check left in a file's way. A link could lead out of the work tree."""
        for folder in with_parents(path)[:-1]:
            if self._is_file(folder):
                os.unlink(Path(self._repo.root, folder))
        if (target := Path(self._repo.root, path)).is_dir():
            move_aside(target, self._copies.with_name("in-the-way"))


def _changes(repo: Repo, files: str, tree: str) -> list[FileChange]:
    """Return the changes to swap in: not submodules, nor the rules of what git ignores."""
    return [
        change
        for change in tree_changes(repo, files, tree)
        if not any(entry and entry.mode == SUBMODULE_MODE for entry in (change.old, change.new))
        if not change.path.endswith(".gitignore")
    ]


def _copy(source: Path, target: Path) -> None:
    """Copy a file or a link with its mode. It gets a new time, so that build tools notice it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target, follow_symlinks=False)
