"""Edits that the checks of `gitaudit commit` would see, and that its commit would not hold."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from gitaudit.git.hidden_edits import hidden_changes
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import Snapshot, is_within
from gitaudit.git.worktree import last_commit_time
from gitaudit.loop.workspace.submodule_edits import uncommitted_in_submodules
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.files import changed_at
from gitaudit.util.text import listed


def check_left_out(
    repo: Repo, snapshot: Snapshot, log_path: str, allowed: Sequence[str]
) -> list[str]:
    """Raise if the task may need an edit that the commit cannot hold; return a note on any others.

    No loop watched this work, so only time tells the agent's edits from the user's own. Those made
    since the last commit of code count as the task's, unless `allowed` covers them.
    """
    paths = [*hidden_changes(repo), *uncommitted_in_submodules(repo), *snapshot.closed]
    if not paths:
        return []
    since = last_commit_time(repo, apart_from=log_path)
    allowed = [posixpath.normpath(path) for path in allowed]
    recent = [path for path in paths if changed_at(Path(repo.root, path)) >= since]
    if needed := [path for path in recent if not is_within(path, allowed)]:
        raise GitauditError(
            f"not committed: the checks would see changes that the commit lacks: {listed(needed)}",
            "If the task needs them, commit and push them in their submodule, clear the mark with "
            "`git update-index --no-skip-worktree` or `--no-assume-unchanged`, or make the folder "
            "readable.\nIf they are no part of it, name each with --leave-out PATH.",
            EXIT_VIOLATIONS,
        )
    return [f"Local changes that this commit does not hold: {listed(paths)}."]
