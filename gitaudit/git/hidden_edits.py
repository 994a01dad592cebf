"""Edits to files marked `--assume-unchanged` or `--skip-worktree`, which `git status` hides."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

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


def hidden_edits(repo: Repo, index: Mapping[str, str] | None = None) -> list[MarkedFile]:
    """Return the marked files that are in the work tree and differ from the index."""
    listing = repo.run("ls-files", "-v", "--stage", "-z", env=index)
    marked = [
        MarkedFile(
            path=os.fsdecode(path),
            entry=TreeEntry(mode.decode(), blob.decode()),
            assume_unchanged=tag.islower(),
            skip_worktree=tag.upper() == b"S",
        )
        for tag, mode, blob, path in _MARKED.findall(listing)
    ]
    present = [file for file in marked if os.path.lexists(os.path.join(repo.root, file.path))]
    if not present:
        return []
    with scratch_index(repo, None) as unmarked:
        set_entries(repo, {file.path: file.entry for file in present}, unmarked)
        edited = set(repo.paths("ls-files", "--modified", "-z", env=unmarked))
    return [file for file in present if file.path in edited]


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
    _mark(repo, "--skip-worktree", staying, index)
    try:
        yield
    finally:
        _mark(repo, "--assume-unchanged", [f for f in staying if f.assume_unchanged], index)
        _mark(repo, "--no-skip-worktree", [f for f in staying if not f.skip_worktree], index)


def _mark(repo: Repo, option: str, files: Sequence[MarkedFile], index: Mapping[str, str]) -> None:
    paths = nul_list([file.path for file in files])
    repo.run("update-index", option, "-z", "--stdin", input=paths, env=index)
