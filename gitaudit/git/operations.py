"""A merge, rebase, cherry-pick or revert that was started and not finished."""

import shutil
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError

# What each operation leaves in the git directory. A rebase comes first, since it may also merge.
_MARKERS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}


def operation_under_way(repo: Repo, since: float = 0) -> str | None:
    """Return the git command that is unfinished, if it was started after the time `since`."""
    for marker, operation in _MARKERS.items():
        path = Path(repo.git_dir, marker)
        if path.exists() and path.stat().st_mtime > since:
            return operation
    return None


def require_no_operation(repo: Repo) -> None:
    """Raise an error that names the unfinished operation, if there is one."""
    if operation := operation_under_way(repo):
        raise GitauditError(
            f"a {operation} is in progress",
            f"Finish it, or run `git {operation} --abort`; then try again.",
        )


def quit_operations(repo: Repo) -> None:
    """Make git forget every unfinished operation, and leave the files as they are."""
    for command in ("merge", "cherry-pick", "rebase", "am"):
        repo.attempt(command, "--quit")
    for marker in ("rebase-merge", "rebase-apply"):
        shutil.rmtree(Path(repo.git_dir, marker), ignore_errors=True)
