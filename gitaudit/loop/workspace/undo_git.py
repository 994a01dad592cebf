"""Puts HEAD, the branches and git's own files back as they were before the agent."""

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
    other_commits: tuple[str, ...] = ()
    """Its commits whose changes may not be in the files."""
    unfinished_operation: str | None = None
    notes: tuple[str, ...] = ()


def undo_git_files(
    workspace: Workspace, journal: Journal, until: float = float("inf")
) -> list[str]:
    """Comes before any git command, which would obey the agent's config. Gives a note."""
    if journal.git_files is None:
        return []
    restored = workspace.git_files.restore(
        journal.git_files, workspace.folder(journal, "git"), until
    )
    clear_stale_locks(workspace.repo, journal.started, until)
    return [f"Undid changes to git's own files: {listed(restored)}."] if restored else []


def undo_moves(workspace: Workspace, journal: Journal, *, crashed: bool = False) -> Moves:
    """Put HEAD on the branch and the branch at the base. No file changes."""
    repo, ref = workspace.repo, f"refs/heads/{journal.branch}"
    notes, other_commits = [], []
    if unfinished_operation := operation_under_way(repo):
        quit_operations(repo)
        notes.append(f"The agent left a {unfinished_operation} half done.")
    head, named = read_head(repo)
    left_at = (None if head == journal.base else head, named != ref)
    if journal.left_at:
        left_at = journal.left_at
    elif any(left_at) and not journal.work:
        # Without this, files that lack earlier tasks' work would after a crash pass for the work.
        journal._replace(left_at=left_at).save(workspace.store)
    if named != ref:
        tip = repo.resolve(ref)
        other_commits += [commit for commit in (head, tip) if commit and commit != journal.base]
        attach_head(repo, ref, reason="back to the run's branch")
        notes.append(f"The agent left {journal.branch}; the loop went back to it.")
    if (head, named) != (journal.base, ref):
        update_ref(repo, ref, journal.base, reason="fold in the agent's commits")
        if named == ref:
            notes.append(
                f"{journal.branch} was moved during the iteration; the loop folded that in."
            )
    if journal.refs and (
        moved := refs.restore_refs(repo, journal.refs, journal.branch, deleted=not crashed)
    ):
        other_commits += filter(None, moved.values())
        notes.append(f"Put back {listed(list(moved))}, which the agent changed.")
    return Moves(*left_at, tuple(other_commits), unfinished_operation, tuple(notes))
