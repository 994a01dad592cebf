"""Marks the commits and ref moves that an agent makes, so that they can be found and undone."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from gitaudit.git.config import include_parameters
from gitaudit.git.graph import walk
from gitaudit.git.refs import read_reflog, store_stash, update_ref
from gitaudit.git.repo import Repo
from gitaudit.loop.workspace.store import StateStore
from gitaudit.util.files import write_atomic

AGENT_EMAIL = "agent@gitaudit.invalid"
STASH = "refs/stash"
# The committer goes into each reflog entry, which is how the agent's moves are told from a user's.
_AGENT_CONFIG = f"""\
[committer]
name = gitaudit agent
email = {AGENT_EMAIL}
[commit]
gpgSign = false
[tag]
gpgSign = false
[gpg]
program = false
[gpg "ssh"]
program = false
[gpg "x509"]
program = false
"""
MAX_MOVES = 1000


class SavedRefs(NamedTuple):
    """The user's branches and stash before the agent starts."""

    branches: dict[str, str]
    stash: list[str]
    """Each `ID MESSAGE`, newest first."""


def agent_environment(repo: Repo, store: StateStore) -> dict[str, str]:
    """Return the variables that make git name the agent as committer, and sign nothing.

    They apply to this repository alone, so the project's own tests can use git as usual.
    """
    config = store.folder / "agent.gitconfig"
    write_atomic(config, _AGENT_CONFIG.encode())
    # One variable, since agents that hide secrets from commands would drop GIT_CONFIG_KEY_0.
    variables = {"GIT_CONFIG_PARAMETERS": include_parameters(repo, str(config))}
    if "GIT_COMMITTER_EMAIL" in os.environ:
        variables["GIT_COMMITTER_EMAIL"] = AGENT_EMAIL
    return variables


def save_refs(repo: Repo) -> SavedRefs:
    branches = repo.refs("refs/heads", STASH)
    has_stash = branches.pop(STASH, None)
    return SavedRefs(branches, _stash(repo) if has_stash else [])


def restore_refs(
    repo: Repo, before: SavedRefs, run_branch: str, *, undo_deletions: bool
) -> dict[str, str | None]:
    """Restore the refs that the agent moved, and return each with the commit it had reached.

    A deletion leaves no reflog to say who made it, so the caller decides whether to undo those.
    """
    now = save_refs(repo)
    restored: dict[str, str | None] = {}
    for ref, saved_tip in before.branches.items():
        tip = now.branches.get(ref)
        if ref == f"refs/heads/{run_branch}" or tip == saved_tip:
            continue
        if tip is None and not undo_deletions:
            continue
        target = (tip and tip_before_agent(repo, ref)) or saved_tip
        if target != tip:
            update_ref(repo, ref, target, tip or "", reason="undo the agent's move")
            restored[ref] = tip
    if undo_deletions:
        dropped = [entry for entry in before.stash if entry not in now.stash]
        for entry in reversed(dropped):
            commit, _, message = entry.partition(" ")
            store_stash(repo, commit, message)
            restored[STASH] = None
    return restored


def tip_before_agent(repo: Repo, ref: str) -> str | None:
    """Return the commit at which someone other than an agent last put `ref`, by its reflog."""
    moves = read_reflog(repo, ref, MAX_MOVES)
    if not moves:
        return repo.resolve(ref)
    return next((move.commit for move in moves if move.email != AGENT_EMAIL), None)


def agent_moved_last(repo: Repo, ref: str) -> bool:
    return any(move.email == AGENT_EMAIL for move in read_reflog(repo, ref, limit=1))


def starting_point(repo: Repo, head: str, known: Iterable[str]) -> str | None:
    """Return the newest first-parent ancestor of `head` that a `known` commit can reach.

    That is the commit on which the agent made its own. None if it began a new history.
    """
    revisions = [head, *(f"^{commit}" for commit in known)]
    agents_commits = walk(repo, "--first-parent", revisions=revisions)
    if not agents_commits:
        return head
    oldest = repo.objects.commit(next(iter(agents_commits)))
    return oldest.parents[0] if oldest.parents else None


def _stash(repo: Repo) -> list[str]:
    return [f"{entry.commit} {entry.message}" for entry in read_reflog(repo, STASH)]
