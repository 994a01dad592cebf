"""Edits that the checks see, and that a commit of the work tree would not hold."""

from pathlib import Path
from typing import NamedTuple

from gitaudit.git.hidden_edits import hidden_changes
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import Snapshot
from gitaudit.git.worktree import last_commit_time
from gitaudit.loop.workspace.submodule_edits import uncommitted_in_submodules
from gitaudit.util.files import changed_at


class LeftOut(NamedTuple):
    recent: list[str]
    """Those made since the last commit of code, which may be part of the task."""
    older: list[str]


def find_left_out(repo: Repo, snapshot: Snapshot, log_path: str) -> LeftOut:
    """Return hidden edits, edits in submodules and closed folders, for work that no loop watched.

    Nothing tells an agent's from the user's own, except for when they were made.
    """
    paths = [*hidden_changes(repo), *uncommitted_in_submodules(repo), *snapshot.closed]
    since = last_commit_time(repo, apart_from=log_path) if paths else 0
    return LeftOut(
        recent=[path for path in paths if changed_at(Path(repo.root, path)) >= since],
        older=[path for path in paths if changed_at(Path(repo.root, path)) < since],
    )
