"""Builds and merges trees with no work tree, so that a crash midway leaves nothing half done."""

from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo, failure

_NOBODY = {
    f"GIT_{role}_{fact}": text
    for role in ("AUTHOR", "COMMITTER")
    for fact, text in (("NAME", "gitaudit"), ("EMAIL", "loop@gitaudit.invalid"))
}


class Replayed(NamedTuple):
    tree: str
    conflicts: tuple[str, ...] = ()
    """The files that now hold conflict markers."""


def unsigned_commit(repo: Repo, tree: str, parents: Sequence[str], message: str) -> str:
    """An unsigned commit in nobody's name, for what never goes on a branch."""
    words = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    text = message.encode(errors="replace") + b"\n"
    return repo.text("commit-tree", "--no-gpg-sign", *words, tree, input=text, env=_NOBODY)


def replay(repo: Repo, since: str, tree: str, onto: str) -> Replayed:
    """Make on the commit `onto` the change that leads from the commit `since` to `tree`."""
    if since == onto:
        return Replayed(tree)
    # `merge-tree --merge-base` needs git 2.40; two children of `since` have the same merge base.
    sides = [unsigned_commit(repo, side, [since], "replay") for side in (f"{onto}^{{tree}}", tree)]
    arguments = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
    merged = repo.attempt(*arguments)
    if merged.returncode not in (0, 1) or not merged.stdout:
        raise failure(arguments, merged.stderr)
    result, *conflicts = filter(None, merged.stdout.decode(errors="surrogateescape").split("\0"))
    return Replayed(result, tuple(conflicts))
