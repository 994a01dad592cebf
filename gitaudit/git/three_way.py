"""Edits and merges trees without touching the index or the work tree."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gitaudit.git.diff import Entry
from gitaudit.git.repo import Repo, failure
from gitaudit.git.write import scratch_index, set_entries

_NOBODY = {
    f"GIT_{role}_{part}": "gitaudit"
    for role in ("AUTHOR", "COMMITTER")
    for part in ("NAME", "EMAIL")
}


class Merged(NamedTuple):
    tree: str
    conflicts: list[str]


def tree_with(repo: Repo, tree: str, entries: Mapping[str, Entry | None]) -> str:
    """`tree` with these entries in it; None removes the path."""
    with scratch_index(repo, tree) as index:
        set_entries(repo, entries, index)
        return repo.text("write-tree", env=index)


def merge_trees(repo: Repo, base: str, ours: str, theirs: str) -> Merged:
    def commit(tree: str, *parent: str) -> str:
        return repo.text("commit-tree", "--no-gpg-sign", *parent, f"{tree}^{{tree}}", env=_NOBODY)

    # Git 2.39 has no --merge-base, so the three trees get a small history of their own.
    fork = commit(base)
    sides = [commit(tree, "-p", fork) for tree in (ours, theirs)]
    arguments = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
    done = repo.attempt(*arguments)
    if done.returncode not in (0, 1) or not done.stdout:
        raise failure(arguments, done.stderr)
    tree, *conflicts = os.fsdecode(done.stdout).rstrip("\0").split("\0")
    return Merged(tree, conflicts or ["its folders"] * done.returncode)
