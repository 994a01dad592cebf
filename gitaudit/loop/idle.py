"""Keeps a person's command out of a work tree that a loop owns."""

from gitaudit.errors import GitauditError
from gitaudit.git.repo import Repo
from gitaudit.live.owner import live_loop


def require_no_loop(repo: Repo) -> None:
    if owner := live_loop(repo.git_dir):
        raise GitauditError(
            f"run {owner.run} is working in {owner.root}",
            "Wait for it, or end it with `gitaudit stop`.",
        )
