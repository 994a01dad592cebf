"""Restores HEAD, the branches and git's own files to what they were before the agent ran."""

from typing import NamedTuple

from gitaudit.git.operations import operation_under_way, quit_operations
from gitaudit.git.refs import attach_head, read_head, update_ref
from gitaudit.git.stale_locks import clear_stale_locks
from gitaudit.loop.workspace import refs
from gitaudit.loop.workspace.journal import Journal
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.util.text import listed


class Moves(NamedTuple):
    """What the agent did with git."""

    head: str | None = None
    """Where it left HEAD, if that is not the iteration's base."""
    switched: bool = False
    """Whether it left the run's branch."""
    other_commits: tuple[str, ...] = ()
    """Its commits whose changes may be missing from the work tree."""
    unfinished_operation: str | None = None
    notes: tuple[str, ...] = ()


def undo_git_files(
    workspace: Workspace, journal: Journal, until: float = float("inf")
) -> list[str]:
    """Restore git's hooks and config, and return a note if any had changed.

    Call this before any git command, which would otherwise obey the agent's config.
    """
    if journal.git_files is None:
        return []
    restored = workspace.git_files.restore(
        journal.git_files, workspace.folder(journal, "git"), until
    )
    clear_stale_locks(workspace.repo, journal.started, until)
    return [f"Undid changes to git's own files: {listed(restored)}."] if restored else []


def undo_moves(workspace: Workspace, journal: Journal, *, crashed: bool = False) -> Moves:
    """Put HEAD back on the run's branch and that branch at its base. No file changes."""
    repo = workspace.repo
    branch_ref = f"refs/heads/{journal.branch}"
    notes: list[str] = []
    other_commits: list[str] = []
    if operation := operation_under_way(repo):
        quit_operations(repo)
        notes.append(f"The agent left a {operation} half done.")
    head = read_head(repo)
    switched = head.ref != branch_ref
    left_at = journal.left_at or (None if head.commit == journal.base else head.commit, switched)
    if any(left_at) and not journal.left_at and not journal.work:
        # After a crash, files from an older commit would otherwise be taken for the agent's work.
        journal._replace(left_at=left_at).save(workspace.store)
    if switched:
        tips = (head.commit, repo.resolve(branch_ref))
        other_commits += [commit for commit in tips if commit and commit != journal.base]
        attach_head(repo, branch_ref, reason="back to the run's branch")
        notes.append(f"The agent left {journal.branch}; the loop went back to it.")
    elif head.commit != journal.base:
        notes.append(
            f"{journal.branch} was moved during the iteration; "
            "the loop moved it back and kept the changes."
        )
    if switched or head.commit != journal.base:
        update_ref(repo, branch_ref, journal.base, reason="undo the agent's commits")
    if journal.refs:
        # After a crash, a missing branch may be one that the user has deleted since.
        moved = refs.restore_refs(repo, journal.refs, journal.branch, undo_deletions=not crashed)
        if moved:
            other_commits += [commit for commit in moved.values() if commit]
            notes.append(f"Restored {listed(list(moved))}, which the agent changed.")
    return Moves(*left_at, tuple(other_commits), operation, tuple(notes))
