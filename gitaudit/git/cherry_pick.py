"""Applies a change to another commit without a work tree, so a crash leaves nothing half done."""

from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo, failure
from gitaudit.git.write import commit_tree

_LOOP_IDENTITY = {
    f"GIT_{role}_{fact}": text
    for role in ("AUTHOR", "COMMITTER")
    for fact, text in (("NAME", "gitaudit"), ("EMAIL", "loop@gitaudit.invalid"))
}


class Picked(NamedTuple):
    tree: str
    conflicts: tuple[str, ...] = ()
    """The files that now hold conflict markers."""


def unsigned_commit(repo: Repo, tree: str, parents: Sequence[str], message: str) -> str:
    """Write an unsigned commit in gitaudit's name, for work that never goes on a branch."""
    unique_parents = list(dict.fromkeys(parents))
    return commit_tree(repo, tree, unique_parents, f"{message}\n", None, env=_LOOP_IDENTITY)


def cherry_pick(repo: Repo, since: str, tree: str, onto: str) -> Picked:
    """Apply the change from the commit `since` to `tree` on the commit `onto`, as a rebase does."""
    if since == onto:
        return Picked(tree)
    # `merge-tree --merge-base` needs git 2.40; two children of `since` have the same merge base.
    sides = [unsigned_commit(repo, side, [since], "pick") for side in (f"{onto}^{{tree}}", tree)]
    arguments = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
    merged = repo.attempt(*arguments)
    if merged.returncode not in (0, 1) or not merged.stdout:
        raise failure(arguments, merged.stderr)
    result, *conflicts = filter(None, merged.stdout.decode(errors="surrogateescape").split("\0"))
    return Picked(result, tuple(conflicts))
