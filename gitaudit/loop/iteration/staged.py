"""What `gitaudit commit --staged` does differently: its work is the index, not the files."""

import os
from collections.abc import Collection
from contextlib import suppress

from gitaudit.gate.policy import policy_at
from gitaudit.git.diff import tree_changes
from gitaudit.git.index import differing_paths
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import MAX_FILE_BYTES, Snapshot, grown_beyond
from gitaudit.git.worktree import conflicted_files
from gitaudit.git.write import write_tree
from gitaudit.tasks import load_tasks
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import write_atomic
from gitaudit.util.text import listed


def check_index(repo: Repo) -> None:
    """Raise if the index cannot be committed without losing something that is not staged."""
    if conflicts := conflicted_files(repo):
        raise GitauditError(
            f"there are conflicts in {listed(conflicts)}", "Resolve and stage them."
        )
    log_path = policy_at(repo, "HEAD").config.log.path
    if log_path in differing_paths(repo):
        raise GitauditError(
            f"{log_path} has changes that are not staged, and this commit must rewrite it",
            "Stage them, to have them in the entry, or undo them.",
        )


def index_snapshot(repo: Repo, base: str) -> Snapshot:
    tree = write_tree(repo)
    changes = tree_changes(repo, base, tree)
    large = grown_beyond(repo, changes, MAX_FILE_BYTES)
    oversized = {change.path: size for change, size in large.items()}
    return Snapshot(
        tree, changes, exposed=[], unreadable=[], nested=[], replaced=[], oversized=oversized
    )


def tick_unstaged_list(repo: Repo, path: str, task_id: str, unstaged: Collection[str]) -> None:
    """Tick the task in the user's edited list too, or their next commit would untick it."""
    with suppress(GitauditError):  # their list need not have the task any more
        tasks = load_tasks(repo.root, path)
        for file, text in tasks.ticked(tasks.named(task_id)).items():
            if file in unstaged:
                write_atomic(os.path.join(repo.root, file), text)
