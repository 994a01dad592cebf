"""Sets aside what is not staged, so that `gitaudit commit --staged` checks the index alone.

Files are moved, not stored in git, so they return with their exact bytes and permissions.
"""

import filecmp
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitaudit.git.diff import tree_changes
from gitaudit.git.index import differing_paths, untracked_paths
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import check_out, is_within
from gitaudit.git.worktree import tracked_files
from gitaudit.git.write import write_tree
from gitaudit.loop.workspace.store import FOLDER, StateStore
from gitaudit.util.files import move_aside
from gitaudit.util.text import listed

_UNSTAGED = "unstaged"
"""The folder of the files, and the stored lists of the moved and the deleted paths."""


def is_set_aside(repo: Repo) -> bool:
    return Path(repo.git_dir, FOLDER, f"{_UNSTAGED}.json").exists()


@contextmanager
def only_staged(repo: Repo, tell: Callable[[str], None]) -> Iterator[list[str]]:
    """Make the files those of the index, plus the ignored ones. Yield the paths set aside."""
    store = StateStore(repo.git_dir)
    root = Path(repo.root)
    folder = store.folder / _UNSTAGED
    differing = set(differing_paths(repo))
    in_the_way = {_obstacle(root, path) for path in differing} - {""}
    present = {*in_the_way, *untracked_paths(repo)}
    moved = sorted(path for path in present if not is_within(os.path.dirname(path), present))
    if not (moved or differing):
        yield []
        return
    staged = tree_changes(repo, None, write_tree(repo))
    tell(
        f"What is not staged waits in {folder} until this ends. "
        "If it is killed, the next `gitaudit commit` or `run` puts that back."
    )
    store.write(_UNSTAGED, [moved, sorted(differing.difference(moved))])
    try:
        for path in moved:
            move_aside(root / path, folder / path)
        check_out(repo, {file.path: file.new for file in staged if file.path in differing})
        yield moved
    finally:
        for note in put_back(repo, store):
            tell(note)


def put_back(repo: Repo, store: StateStore) -> list[str]:
    """Return set-aside files to the work tree, even after a kill. Return notes on any trouble."""
    if not (stored := store.read(_UNSTAGED)):
        return []
    moved, deleted = stored
    root = Path(repo.root)
    folder = store.folder / _UNSTAGED
    written_since = set(differing_paths(repo))
    tracked = set(tracked_files(repo))
    displaced = []
    for path in deleted:
        is_as_staged = path in tracked and path not in written_since
        if is_as_staged and _obstacle(root, path) == path:
            (root / path).unlink()
            _remove_empty_folders(root, path)
    for path in moved:
        saved = folder / path
        if not os.path.lexists(saved):  # it was never moved, or is back already
            continue
        obstacle = _obstacle(root, path)
        is_in_git = obstacle == path and _is_file(root / path) and path in tracked
        if is_in_git and (path not in written_since or _is_same_file(saved, root / path)):
            (root / path).unlink()
        elif obstacle:
            displaced.append(move_aside(root / obstacle, store.folder / "displaced" / obstacle))
        move_aside(saved, root / path)
        if is_in_git and not (root / path).is_symlink():
            os.utime(root / path)  # or make would take what it built from the staged one as fresh
    shutil.rmtree(folder, ignore_errors=True)
    store.remove(_UNSTAGED)
    if not displaced:
        return []
    return [f"What was written in place of your unstaged files is at {listed(displaced)}."]


def _obstacle(root: Path, path: str) -> str:
    """Return `path` if it exists, or the file or link that stands where its folder should be."""
    for parent in reversed(Path(path).parents[:-1]):
        if _is_file(root / parent):
            return str(parent)
    return path if os.path.lexists(root / path) else ""


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _is_same_file(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def _remove_empty_folders(root: Path, path: str) -> None:
    with suppress(OSError):
        for parent in Path(path).parents[:-1]:
            (root / parent).rmdir()
