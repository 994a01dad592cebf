"""Compares trees by mode and blob id, whatever the files' attributes say, and merges text."""

import os
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from gitaudit.git.repo import Repo

_RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
_COMMITS_PER_PROCESS = 10_000  # git keeps every commit that it has read
REGULAR_MODES = ("100644", "100755")
SUBMODULE_MODE = "160000"


class TreeEntry(NamedTuple):
    """What a tree holds at one path."""

    mode: str
    id: str


class FileChange(NamedTuple):
    """`old` is None for a new file, and `new` for a removed one."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None


def commit_changes(
    repo: Repo, pairs: Iterable[tuple[str, str | None]]
) -> Generator[list[FileChange], None, None]:
    """Yield the changed files of each pair of a commit and its parent (None for a root)."""
    lines = (f"{commit} {before}" if before else commit for commit, before in pairs)
    while batch := list(islice(lines, _COMMITS_PER_PROCESS)):
        yield from _diff_tree(repo, batch)


def _diff_tree(repo: Repo, lines: list[str]) -> Iterator[list[FileChange]]:
    from gitaudit.git.stream import fields, streaming

    with streaming(
        repo,
        "diff-tree",
        "--stdin",
        "--always",
        "--root",
        *_RAW,
        lines=lines,
        env={"GIT_FLUSH": "0"},
    ) as stdout:
        output = fields(stdout)
        next(output, None)
        changes: list[FileChange] = []
        for field in output:
            if field[0] == ":":
                changes.append(_change(field, next(output)))
            else:
                yield changes
                changes = []
    yield changes


def tree_changes(repo: Repo, before: str | None, after: str) -> list[FileChange]:
    """Return the files that differ between two commits or trees."""
    output = iter(repo.paths("diff-tree", *_RAW, before or empty_tree(repo), after, "--"))
    return [_change(field, next(output)) for field in output]


def removes_files(repo: Repo, before: str, after: str) -> bool:
    """Return whether `after` lacks a file that `before` has."""
    return bool(repo.run("diff-tree", *_RAW, "--diff-filter=D", before, after, "--"))


def tree_entries(repo: Repo, tree: str, *paths: str) -> dict[str, TreeEntry]:
    """Return every file of a commit or tree, or only those at and below `paths`."""
    entries = {}
    for line in repo.paths("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths):
        header, _, path = line.partition("\t")
        mode, _, object_id = header.split(" ")
        entries[path] = TreeEntry(mode, object_id)
    return entries


def empty_tree(repo: Repo) -> str:
    """Return the id of the empty tree, in this repository's hash."""
    return repo.text("hash-object", "-t", "tree", "--stdin")


def merge_text(repo: Repo, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """Merge three versions of a text, and return the result and whether it is free of conflicts.

    If git cannot merge them at all, as with binary data, the result is `ours`.
    """
    import tempfile  # here, because hooks import this module

    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    with tempfile.TemporaryDirectory(dir=repo.temporary_root) as folder:
        paths = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, (ours, base, theirs), strict=True):
            with open(path, "wb") as file:
                file.write(text)
        merged = repo.attempt("merge-file", "--stdout", *labels, *paths)
    return (ours if merged.stderr else merged.stdout), merged.returncode == 0


def _change(header: str, path: str) -> FileChange:
    old_mode, new_mode, old_id, new_id, _ = header[1:].split(" ")
    return FileChange(
        path,
        None if old_mode == "000000" else TreeEntry(old_mode, old_id),
        None if new_mode == "000000" else TreeEntry(new_mode, new_id),
    )
