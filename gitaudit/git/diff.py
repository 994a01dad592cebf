"""Which files differ, by mode and blob id. Nothing here reads a file's text or its attributes."""

from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from gitaudit.git.repo import Repo

_RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
_COMMITS_A_PROCESS = 10_000  # git keeps every commit that it has read
REGULAR_MODES = ("100644", "100755")


class Entry(NamedTuple):
    """What a tree holds at one path."""

    mode: str
    id: str


class FileChange(NamedTuple):
    """`old` is None for a new file, and `new` for a removed one."""

    path: str
    old: Entry | None
    new: Entry | None


def commit_changes(
    repo: Repo, pairs: Iterable[tuple[str, str | None]]
) -> Generator[list[FileChange], None, None]:
    """For each commit and the commit to compare it with (None for a root), the files changed."""
    lines = (f"{commit} {before}" if before else commit for commit, before in pairs)
    while batch := list(islice(lines, _COMMITS_A_PROCESS)):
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
    """The files that differ between two commits or trees."""
    output = iter(repo.paths("diff-tree", *_RAW, before or empty_tree(repo), after, "--"))
    return [_change(field, next(output)) for field in output]


def tree_entries(repo: Repo, tree: str, *paths: str) -> dict[str, Entry]:
    """Every file of a commit or tree, or those at and below `paths`."""
    entries = {}
    for line in repo.paths("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths):
        facts, _, path = line.partition("\t")
        mode, _, object_id = facts.split(" ")
        entries[path] = Entry(mode, object_id)
    return entries


def empty_tree(repo: Repo) -> str:
    return repo.text("hash-object", "-t", "tree", "--stdin")


def _change(facts: str, path: str) -> FileChange:
    old_mode, new_mode, old_id, new_id, _ = facts[1:].split(" ")
    return FileChange(
        path,
        None if old_mode == "000000" else Entry(old_mode, old_id),
        None if new_mode == "000000" else Entry(new_mode, new_id),
    )
