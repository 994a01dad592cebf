"""What `git status` says of a work tree."""

from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError

_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class Status(NamedTuple):
    head: str | None
    branch: str | None
    dirty: tuple[str, ...]
    untracked: tuple[str, ...]
    """A part of `dirty`."""
    ignored: tuple[str, ...]


def read_status(repo: Repo) -> Status:
    facts: dict[str, str] = {}
    paths: dict[str, list[str]] = {kind: [] for kind in _FIELDS_BEFORE_PATH}
    for line in repo.paths(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"),
    ):
        if line[0] == "#":
            name, _, facts[name] = line[2:].partition(" ")
        else:
            paths[line[0]].append(line.split(" ", _FIELDS_BEFORE_PATH[line[0]])[-1].rstrip("/"))
    return Status(
        head=None if facts["branch.oid"] == "(initial)" else facts["branch.oid"],
        branch=None if facts["branch.head"] == "(detached)" else facts["branch.head"],
        dirty=tuple(dict.fromkeys([*paths["1"], *paths["u"], *paths["?"]])),
        untracked=tuple(paths["?"]),
        ignored=tuple(paths["!"]),
    )


def dirty_error(root: str, paths: Sequence[str]) -> GitauditError:
    more = f"\n  and {len(paths) - 10:,} more" if len(paths) > 10 else ""
    return GitauditError(
        f"{root} has changes that are not committed:"
        + "".join(f"\n  {path}" for path in paths[:10])
        + more,
        "Commit or stash them, or leave them alone with `gitaudit run --worktree`.",
    )
