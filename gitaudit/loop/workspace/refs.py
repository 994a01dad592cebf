"""What an agent does with git itself: its commits are unsigned, known for its own, and undone."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from gitaudit.git.refs import read_reflog, store_stash, update_ref
from gitaudit.git.repo import Repo
from gitaudit.loop.workspace.store import StateStore
from gitaudit.util.files import write_atomic

AGENT_EMAIL = "agent@gitaudit.invalid"
_STASH = "refs/stash"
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
_MAX_MOVES = 1000


class SavedRefs(NamedTuple):
    """The user's branches and stash before the agent starts."""

    branches: dict[str, str]
    stash: list[str]
    """Each `ID MESSAGE`, newest first."""


def agent_environment(repo: Repo, state: StateStore) -> dict[str, str]:
    """Variables that hold for this repository alone, so the project's own tests can use git."""
    config = state.folder / "agent.gitconfig"
    write_atomic(config, _AGENT_CONFIG.encode())
    folder = re.sub(r"([][*?\\])", r"\\\1", repo.common_dir)
    # One variable, since agents that hide secrets from commands would drop GIT_CONFIG_KEY_0.
    settings = (f"includeIf.gitdir:{folder}{below}.path" for below in ("", "/"))
    variables = {
        "GIT_CONFIG_PARAMETERS": " ".join(
            f"{_quoted(key)}={_quoted(str(config))}" for key in settings
        )
    }
    if "GIT_COMMITTER_EMAIL" in os.environ:
        variables["GIT_COMMITTER_EMAIL"] = AGENT_EMAIL
    return variables


def save_refs(repo: Repo) -> SavedRefs:
    branches = repo.refs("refs/heads", _STASH)
    return SavedRefs(branches, _stash(repo) if branches.pop(_STASH, None) else [])


def restore_refs(
    repo: Repo, before: SavedRefs, own: str, *, deleted: bool
) -> dict[str, str | None]:
    """Put back the refs that the agent moved; gives each with the commit that it had reached.

    A deletion leaves no reflog to say who made it, so it is undone only if `deleted`.
    """
    now, restored = save_refs(repo), dict[str, str | None]()
    for ref, tip in before.branches.items():
        reached = now.branches.get(ref)
        if ref == f"refs/heads/{own}" or reached == tip:
            continue
        back = (reached and tip_before_agent(repo, ref)) or tip
        if back != reached and (reached or deleted):
            update_ref(repo, ref, back, reached or "", reason="undo the agent's move")
            restored[ref] = reached
    for entry in reversed(before.stash) if deleted else ():
        if entry not in now.stash:
            commit, _, message = entry.partition(" ")
            store_stash(repo, commit, message)
            restored[_STASH] = None
    return restored


def tip_before_agent(repo: Repo, ref: str) -> str | None:
    """Where anyone but an agent last put `ref`, by its reflog."""
    moves = read_reflog(repo, ref, _MAX_MOVES)
    if not moves:
        return repo.resolve(ref)
    return next((move.commit for move in moves if move.email != AGENT_EMAIL), None)


def agent_moved_last(repo: Repo, ref: str) -> bool:
    return any(move.email == AGENT_EMAIL for move in read_reflog(repo, ref, 1))


def starting_point(repo: Repo, head: str, known: Iterable[str]) -> str | None:
    """The commit that the agent's own at `head` were made on: one that `known` could reach."""
    question = "\n".join([head, *(f"^{commit}" for commit in known), ""]).encode()
    own = repo.text("rev-list", "--first-parent", "--stdin", input=question).split()
    return next(iter(repo.objects.commit(own[-1]).parents), None) if own else head


def _stash(repo: Repo) -> list[str]:
    return [f"{entry.commit} {entry.message}" for entry in read_reflog(repo, _STASH)]


def _quoted(word: str) -> str:
    return "'" + word.replace("'", r"'\''") + "'"
