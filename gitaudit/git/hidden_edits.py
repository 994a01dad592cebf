"""Edits to files marked `--assume-unchanged` or `--skip-worktree`, which `git status` hides."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gitaudit.git.config import is_true
from gitaudit.git.diff import TreeEntry, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.git.write import nul_list, scratch_index, set_entries

# `ls-files -v` tags a skip-worktree file with S, and an assume-unchanged one in lower case.
_MARKED = re.compile(rb"(?:^|\0)([hsS]) (\d+) (\w+) 0\t([^\0]*)")


class MarkedFile(NamedTuple):
    path: str
    entry: TreeEntry
    assume_unchanged: bool
    skip_worktree: bool


class Marks(NamedTuple):
    assume_unchanged: list[str]
    skip_worktree: list[str]


def marked_files(repo: Repo, index: Mapping[str, str] | None = None) -> list[MarkedFile]:
    listing = repo.run("ls-files", "-v", "--stage", "-z", env=index)
    return [
        MarkedFile(
            path=os.fsdecode(path),
            entry=TreeEntry(mode.decode(), blob.decode()),
            assume_unchanged=tag.islower(),
            skip_worktree=tag.upper() == b"S",
        )
        for tag, mode, blob, path in _MARKED.findall(listing)
    ]


def hidden_edits(repo: Repo, index: Mapping[str, str] | None = None) -> list[MarkedFile]:
    """Return the marked files that are in the work tree and differ from the index."""
    return _edited(repo, _present(repo, marked_files(repo, index)))


def hidden_changes(repo: Repo, index: Mapping[str, str] | None = None) -> list[str]:
    """Return the marked files that are edited or deleted, other than by a sparse checkout."""
    marked = marked_files(repo, index)
    if marked and is_true(repo, "core.sparseCheckout"):
        marked = [*_present(repo, marked), *(file for file in marked if not file.skip_worktree)]
    return list(dict.fromkeys(file.path for file in _edited(repo, marked)))


def unedited_marks(repo: Repo) -> Marks:
    """Return the marks that hide nothing: those of files that are as the index has them."""
    present = _present(repo, marked_files(repo))
    edited = set(_edited(repo, present))
    unedited = [file for file in present if file not in edited]
    return Marks(
        [file.path for file in unedited if file.assume_unchanged],
        [file.path for file in unedited if file.skip_worktree],
    )


def set_marks(repo: Repo, marks: Marks, index: Mapping[str, str], *, on: bool) -> None:
    """Set or clear the marks of those files that `index` has."""
    if not any(marks):
        return
    tracked = set(repo.paths("ls-files", "-z", env=index))
    for name, paths in zip(("assume-unchanged", "skip-worktree"), marks, strict=True):
        option = f"--{name}" if on else f"--no-{name}"
        _mark(repo, option, [path for path in paths if path in tracked], index)


def is_skip_worktree(repo: Repo, path: str) -> bool:
    """Return whether a file is marked skip-worktree, as those outside a sparse checkout are."""
    return repo.text("ls-files", "-t", "--", path).startswith("S ")


@contextmanager
def sparing_hidden_edits(repo: Repo, tree: str, index: Mapping[str, str]) -> Iterator[None]:
    """Keep `read-tree --reset -u TREE`, run in the block, from overwriting hidden edits.

    Git leaves a file alone only if it is skip-worktree and its entry does not change.
    """
    edits = hidden_edits(repo, index)
    if not edits:
        yield
        return
    wanted = tree_entries(repo, tree, *(file.path for file in edits))
    set_entries(repo, {file.path: wanted.get(file.path) for file in edits}, index)
    staying = [file for file in edits if file.path in wanted]
    _mark(repo, "--skip-worktree", [file.path for file in staying], index)
    try:
        yield
    finally:
        _mark(repo, "--assume-unchanged", [f.path for f in staying if f.assume_unchanged], index)
        _mark(repo, "--no-skip-worktree", [f.path for f in staying if not f.skip_worktree], index)


def _present(repo: Repo, files: Sequence[MarkedFile]) -> list[MarkedFile]:
    return [file for file in files if os.path.lexists(os.path.join(repo.root, file.path))]


def _edited(repo: Repo, files: Sequence[MarkedFile]) -> list[MarkedFile]:
    if not files:
        return []
    with scratch_index(repo, None) as unmarked:
        set_entries(repo, {file.path: file.entry for file in files}, unmarked)
        set_marks(repo, Marks([file.path for file in files], []), unmarked, on=False)  # ignoreStat
        edited = set(repo.paths("ls-files", "--modified", "-z", env=unmarked))
    return [file for file in files if file.path in edited]


def _mark(repo: Repo, option: str, paths: Sequence[str], index: Mapping[str, str]) -> None:
    if paths:
        repo.run("update-index", option, "-z", "--stdin", input=nul_list(paths), env=index)
