"""Finds what an agent changed inside submodules, which no commit of this repository can hold."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import check_out, take_snapshot
from gitaudit.git.status import read_status
from gitaudit.git.submodules import all_submodules, is_published, move_head, open_submodule
from gitaudit.loop.workspace.permissions import is_direct, make_parents_writable
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.util.build_output import is_build_output
from gitaudit.util.files import move_aside
from gitaudit.util.globs import with_parents
from gitaudit.util.litter import is_litter

SavedSubmodules = dict[str, list[str]]
"""By path: git's directory, HEAD, the files' tree and the ignored paths, unless it is empty."""


class SubmoduleEdits(NamedTuple):
    paths: list[str]
    notes: list[str]


def save_submodules(repo: Repo) -> SavedSubmodules:
    """Return the state of each submodule, with any edits that the user has made in it."""
    saved: SavedSubmodules = {}
    for path, submodule in all_submodules(repo):
        if not submodule:
            if not _names_in(Path(repo.root, path)):
                saved[path] = []
        elif (status := read_status(submodule)).head:
            files = take_snapshot(submodule, status.head).tree if status.dirty else status.head
            saved[path] = [submodule.git_dir, status.head, files, *status.ignored]
    return saved


def undo_submodule_edits(
    repo: Repo, saved: SavedSubmodules, ref: str, leftovers: str
) -> SubmoduleEdits:
    """Keep each submodule's new edits and commits at `ref` in that submodule, and undo them.

    A move to a commit that others can fetch is no edit: it can land.
    """
    edits = SubmoduleEdits([], [])
    for path, state in saved.items():
        if state:
            _relink_if_needed(repo, path, state)
    for path in reversed(saved):
        if submodule := open_submodule(repo, path):
            changed = _undo(submodule, saved[path], ref)
            place = f"at {ref} in that submodule"
        else:
            changed = [] if saved[path] else _names_in(Path(repo.root, path))
            place = f"in {leftovers}"
            for name in changed:
                move_aside(Path(repo.root, path, name), Path(leftovers, path, name))
        if changed:
            edits.paths.extend(f"{path}/{name}".rstrip("/") for name in changed)
            edits.notes.append(f"Undid the changes inside {path}. They are {place}.")
    return edits


def uncommitted_in_submodules(repo: Repo) -> list[str]:
    """Return the files in submodules that differ from their commits, apart from build output."""
    paths = []
    for path, submodule in all_submodules(repo):
        if submodule:
            status = read_status(submodule)
            built = {name for name in status.untracked if _is_built(submodule, name)}
            names = [name for name in status.dirty if name not in built]
        else:
            names = _names_in(Path(repo.root, path))
        paths += [f"{path}/{name}" for name in names]
    return paths


def _relink_if_needed(repo: Repo, path: str, saved: list[str]) -> None:
    """Give a submodule its `.git` again, unless it is all gone and the user had not edited it."""
    git_dir, head, files = saved[:3]
    folder = Path(repo.root, path)
    if os.path.lexists(folder / ".git") or not os.path.isdir(git_dir):
        return
    if folder.is_dir() or (files != head and not os.path.lexists(folder)):
        with suppress(OSError):  # a file stands in the place of a folder above it
            if is_direct(repo.root, f"{path}/"):
                folder.mkdir(parents=True, exist_ok=True)
                link = os.fsencode(os.path.relpath(git_dir, folder))
                (folder / ".git").write_bytes(b"gitdir: %b\n" % link)


def _undo(submodule: Repo, saved: list[str], ref: str) -> list[str]:
    """Put one submodule back as it was saved if it was edited, and return the edited paths."""
    status = read_status(submodule)
    if not (head := status.head):
        return []
    old_head, old_files, *ignored = saved[1:] or [head, head]
    if head == old_head == old_files and not status.dirty:
        return []
    found = take_snapshot(submodule, head, ignored=set(ignored))
    users = tree_changes(submodule, old_head, old_files)
    untracked = {change.path for change in users if not change.old}

    def is_edit(change: FileChange) -> bool:
        # The checks may build in a submodule that does not ignore what they write.
        is_rebuilt = change.new and change.path in untracked
        return not is_rebuilt and bool(change.old or not _is_built(submodule, change.path))

    changes = list(filter(is_edit, tree_changes(submodule, old_files, found.tree)))
    if head == old_head and not changes:
        return []
    has_only_moved = head != old_head and set(filter(is_edit, found.changes)) <= set(users)
    if has_only_moved and is_published(submodule, head):
        return []
    keep_tree(submodule, ref, found.tree, [head, old_head], "As the agent left it")
    if head != old_head:
        move_head(submodule, old_head)
    make_parents_writable(submodule.root, [change.path for change in changes])
    check_out(submodule, {change.path: change.old for change in changes})
    return [change.path for change in changes] or [""]


def _is_built(submodule: Repo, path: str) -> bool:
    return any(is_build_output(submodule.root, each) for each in with_parents(path))


def _names_in(folder: Path) -> list[str]:
    if folder.is_symlink() or not folder.is_dir():
        return []
    return sorted(name for name in os.listdir(folder) if not is_litter(name))
