"""Turns git's hooks off, for work in which an agent may have written what they run."""

import os

from gitaudit.git.repo import Repo

# The events that the git commands which gitaudit runs in a clone can raise.
_EVENTS = (
    *("reference-transaction", "post-index-change", "post-checkout", "post-merge"),
    *("pre-push", "pre-auto-gc"),
)


def no_hook_settings(repo: Repo) -> dict[str, str]:
    """Return the settings under which git runs no hook, from a folder or from its config."""
    keys = repo.answer("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$") or ""
    # Git 2.54 has a switch only for each named hook. Later ones have one for each event too.
    names = [key.removesuffix(".event") for key in keys.split("\0") if key]
    names += [f"hook.{event}" for event in _EVENTS]
    return {"core.hooksPath": os.devnull} | {f"{name}.enabled": "false" for name in names}


def without_hooks(repo: Repo) -> Repo:
    """Return the same repository, with git commands that run no hook."""
    return repo.with_settings(no_hook_settings(repo))
