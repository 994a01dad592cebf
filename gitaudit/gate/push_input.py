"""Reads what git tells pre-receive and pre-push into one description of the push."""

from gitaudit.gate.push import Push
from gitaudit.git.default_branch import (
    HEADS,
    USUAL_DEFAULTS,
    ask_remote_head,
    list_branches,
    remote_head,
)
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError


def incoming_push(repo: Repo, lines: list[list[str]]) -> Push:
    """Each line is the old id, the new id and the ref."""
    branches = list_branches(repo, with_remotes=False)
    # Pushing to a symbolic ref, such as `master` kept as an alias, moves the branch that it names.
    updates = {
        branches.aliases.get(ref, ref).removeprefix(HEADS): _unless_zero(new)
        for _, new, ref in lines
        if ref.startswith(HEADS)
    }
    return Push(repo.branch(), branches.local, updates)


def outgoing_push(repo: Repo, remote: str, lines: list[list[str]]) -> Push:
    """Each line is the local ref and id, then the remote ref and id."""
    branches = list_branches(repo).of_remote(remote)
    updates = {}
    for _, new, ref, old in lines:
        if not ref.startswith(HEADS):
            continue
        name = ref.removeprefix(HEADS)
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
    head = remote_head(repo, remote)
    if head is None and branches and branches.keys().isdisjoint(USUAL_DEFAULTS):
        # A remote that was added by hand, not cloned, has left no record of its HEAD.
        head = ask_remote_head(repo, remote)
    return Push(head, branches, updates)


def _unless_zero(object_id: str) -> str | None:
    return object_id if object_id.strip("0") else None
