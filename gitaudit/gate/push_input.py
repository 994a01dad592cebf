"""Reads what git tells pre-receive and pre-push into one description of the push."""

import os
import re

from gitaudit.gate.push import Push
from gitaudit.git.graph import USUAL_DEFAULTS, branches_under, remote_default
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError

_HEADS = "refs/heads/"


def incoming_push(repo: Repo, lines: list[list[str]]) -> Push:
    """Each line is the old id, the new id and the ref."""
    listing = repo.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)", _HEADS)
    refs = [line.split(" ") for line in listing.split("\n") if line]
    branches = {ref.removeprefix(_HEADS): tip for ref, tip, _ in refs}
    # Pushing to a symbolic ref, such as `master` kept as an alias, moves the branch that it names.
    aliases = {ref: target for ref, _, target in refs if target}
    updates = {
        aliases.get(ref, ref).removeprefix(_HEADS): _unless_zero(new)
        for _, new, ref in lines
        if ref.startswith(_HEADS)
    }
    return Push(repo.branch(), branches, updates)


def outgoing_push(repo: Repo, remote: str, lines: list[list[str]]) -> Push:
    """Each line is the local ref and id, then the remote ref and id."""
    branches = branches_under(repo, f"refs/remotes/{remote}/")
    updates = {}
    for _, new, ref, old in lines:
        if not ref.startswith(_HEADS):
            continue
        name = ref.removeprefix(_HEADS)
        updates[name] = _unless_zero(new)
        if not _unless_zero(old):
            branches.pop(name, None)
        elif repo.resolve(old):
            branches[name] = old
        elif updates[name]:
            raise GitauditError(
                f"{name} has commits on the remote that this clone lacks (fetch first)",
                "Run `git pull --rebase`, then push again.",
            )
    head = remote_default(repo, remote)
    if head is None and branches and branches.keys().isdisjoint(USUAL_DEFAULTS):
        head = _ask_for_head(repo, remote)
    return Push(head, branches, updates)


def _ask_for_head(repo: Repo, remote: str) -> str | None:
    """A remote that was added by hand, not cloned, has left no note of its default branch."""
    answer = repo.attempt("ls-remote", "--symref", "--", remote, "HEAD").stdout
    found = re.match(f"ref: {_HEADS}(.+)\tHEAD", os.fsdecode(answer))
    return found[1] if found else None


def _unless_zero(object_id: str) -> str | None:
    return object_id if object_id.strip("0") else None
