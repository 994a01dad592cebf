"""Reads `git status`."""

from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.litter import is_litter

_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}
_PATHS_SHOWN = 10


class Status(NamedTuple):
    head: str | None
    branch: str | None
    dirty: tuple[str, ...]
    untracked: tuple[str, ...]
    """These are in `dirty` too."""
    ignored: tuple[str, ...]


def read_status(repo: Repo) -> Status:
    """Return the status, without a desktop's litter such as .DS_Store."""
    headers: dict[str, str] = {}
    paths: dict[str, list[str]] = {kind: [] for kind in _FIELDS_BEFORE_PATH}
    for line in repo.paths(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"),
    ):
        kind = line[0]
        if kind == "#":
            name, _, value = line.removeprefix("# ").partition(" ")
            headers[name] = value
        else:
            path = line.split(" ", _FIELDS_BEFORE_PATH[kind])[-1]
            is_deletion = kind == "1" and "D" in line[2:4]
            if is_deletion or not is_litter(path):
                paths[kind].append(path.rstrip("/"))
    return Status(
        head=None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        branch=None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        dirty=tuple(dict.fromkeys([*paths["1"], *paths["u"], *paths["?"]])),
        untracked=tuple(paths["?"]),
        ignored=tuple(paths["!"]),
    )


def dirty_error(root: str, paths: Sequence[str]) -> GitauditError:
    """Return the error for a work tree that must be clean, and is not."""
    lines = list(paths[:_PATHS_SHOWN])
    if len(paths) > _PATHS_SHOWN:
        lines.append(f"and {len(paths) - _PATHS_SHOWN:,} more")
    return GitauditError(
        "\n  ".join([f"{root} has changes that are not committed:", *lines]),
        "Commit or stash them, or leave them alone with `gitaudit run --worktree`.",
    )
