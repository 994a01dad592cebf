"""Puts HEAD, the branches and git's own files back as they were before the agent."""

import os
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.loop import agent_git
from gitaudit.loop.desk import Desk
from gitaudit.loop.intent import Intent
from gitaudit.loop.locks import clear_stale_locks
from gitaudit.loop.result import listed


class Moves(NamedTuple):
    """What the agent did with git."""

    head: str | None = None
    """Where it left HEAD, if that is not the iteration's base."""
    switched: bool = False
    elsewhere: tuple[str, ...] = ()
    """Its commits whose changes may not be in the files."""
    half_done: str | None = None
    notes: tuple[str, ...] = ()


def undo_git_files(desk: Desk, intent: Intent, until: float = float("inf")) -> list[str]:
    """Comes before any git command, which would obey the agent's config. Gives a note."""
    if intent.git_files is None:
        return []
    restored = desk.git_files.restore(intent.git_files, desk.folder(intent, "git"), until)
    clear_stale_locks(desk.repo, intent.started, until)
    return [f"Undid changes to git's own files: {listed(restored)}."] if restored else []


def undo_moves(desk: Desk, intent: Intent, *, crashed: bool = False) -> Moves:
    """Put HEAD on the branch and the branch at the base. No file changes."""
    repo, ref = desk.repo, f"refs/heads/{intent.branch}"
    notes, elsewhere = [], []
    if half_done := agent_git.operation_under_way(repo):
        agent_git.quit_operations(repo)
        notes.append(f"The agent left a {half_done} half done.")
    head, named = _position(repo)
    left_at = (None if head == intent.base else head, named != ref)
    if intent.left_at:
        left_at = intent.left_at
    elif any(left_at) and not intent.work:
        # Without this, files that lack earlier tasks' work would after a crash pass for the work.
        intent._replace(left_at=left_at).saved(desk.state)
    if named != ref:
        tip = repo.resolve(ref)
        elsewhere += [commit for commit in (head, tip) if commit and commit != intent.base]
        repo.run("symbolic-ref", "-m", "gitaudit: back to the run's branch", "HEAD", ref)
        notes.append(f"The agent left {intent.branch}; the loop went back to it.")
    if (head, named) != (intent.base, ref):
        repo.run("update-ref", "-m", "gitaudit: fold in the agent's commits", ref, intent.base)
        if named == ref:
            notes.append(
                f"{intent.branch} was moved during the iteration; the loop folded that in."
            )
    if intent.refs and (
        moved := agent_git.restore_refs(repo, intent.refs, intent.branch, deleted=not crashed)
    ):
        elsewhere += filter(None, moved.values())
        notes.append(f"Put back {listed(list(moved))}, which the agent changed.")
    return Moves(*left_at, tuple(elsewhere), half_done, tuple(notes))


def _position(repo: Repo) -> tuple[str | None, str | None]:
    """The commit at HEAD and the ref that it names; neither on a branch with no commit."""
    found = repo.attempt("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
    if found.returncode:
        return None, None
    head, named, *_ = os.fsdecode(found.stdout).split("\n")
    return head, named
