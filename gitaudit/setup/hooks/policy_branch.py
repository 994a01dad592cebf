"""Pins the branch whose policy a host obeys.

HEAD will not do: whoever moves it to an old branch brings back every key that was revoked since.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.git.default_branch import (
    PIN_FILES,
    USUAL_DEFAULTS,
    host_default,
    list_branches,
    pinned_branch,
    policy_branch,
)
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.hosts import detect_host
from gitaudit.setup.hooks.shims import write_if_changed
from gitaudit.util.errors import GitauditError

REPIN_HINT = "If the change is meant, run `gitaudit install-hooks --branch NAME`."


def pin_branch(repo: Repo, name: str | None, host: str) -> list[str]:
    """Pin the branch `name` or, with None, the default one. Return what changed."""
    branches = list_branches(repo, with_remotes=False).local
    if name is None:
        return pin_default(repo, branches, host)
    if name not in branches:
        raise GitauditError(
            f"{repo.folder} has no branch called {name}", "Push that branch first, or name another."
        )
    return _write_pin(repo, name, host)


def pin_default(repo: Repo, branches: Mapping[str, str], host: str | None = None) -> list[str]:
    """Pin the default among `branches` once it has a policy, unless there is a pin already."""
    if pinned_branch(repo):
        return []
    head = repo.branch()
    name = host_default(head, branches)
    # Any other name is a guess, such as a run's branch that reached an empty host first.
    if name and name in (head, *USUAL_DEFAULTS):
        has_policy = repo.objects.read(f"{branches[name]}:{CONFIG_PATH}")
        return _write_pin(repo, name, host or detect_host(repo)) if has_policy else []
    return []


def head_warning(repo: Repo) -> str | None:
    """Return a warning if HEAD names an existing branch other than the pinned one."""
    branches = list_branches(repo, with_remotes=False)
    pinned = policy_branch(repo, branches)
    if pinned and branches.current and branches.current != pinned:
        return f"HEAD names {branches.current}, but the policy comes from {pinned}"
    return None


def unpin_branch(repo: Repo) -> None:
    for file in PIN_FILES:
        Path(repo.git_dir, file).unlink(missing_ok=True)


def _write_pin(repo: Repo, name: str, host: str) -> list[str]:
    if name == pinned_branch(repo):
        return []
    usual, gitlabs = (Path(repo.git_dir, file) for file in PIN_FILES)
    file, other = (gitlabs, usual) if host == "gitlab" else (usual, gitlabs)
    write_if_changed(file, os.fsencode(f"{name}\n"), 0o644)
    other.unlink(missing_ok=True)
    return [f"Pinned {name} as the policy's branch"]
