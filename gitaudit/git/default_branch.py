"""Decides which branch is the default one, for the gate, reports and set-up alike."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError

USUAL_DEFAULTS = ("main", "master", "trunk")
HEADS = "refs/heads/"
PIN_FILES = ("gitaudit-branch", "custom_hooks/gitaudit-branch")
"""Where a host names its policy's branch. GitLab's backups keep only the second."""
_REMOTES = "refs/remotes/"


class Branches(NamedTuple):
    """A repository's branches. Symbolic refs are in `aliases` as well as in `local` or `remote`."""

    local: dict[str, str]
    """The tip of each local branch, by a name such as `main`."""
    remote: dict[str, str]
    """The tip of each remote-tracking branch, by a name such as `origin/main`."""
    aliases: dict[str, str]
    """The target of each symbolic ref, both as full ref names."""
    current: str | None
    """The branch that HEAD names; None if HEAD is detached or that branch does not exist yet."""

    def of_remote(self, remote: str) -> dict[str, str]:
        """Return the tips of one remote's branches, by the names that they have there."""
        prefix = f"{remote}/"
        return {
            name.removeprefix(prefix): tip
            for name, tip in self.remote.items()
            if name.startswith(prefix) and name != f"{prefix}HEAD"
        }


class DefaultBranch(NamedTuple):
    name: str
    tip: str | None


def list_branches(repo: Repo, *, with_remotes: bool = True) -> Branches:
    """Return the repository's branches, read with one git process."""
    form = "--format=%(HEAD)%00%(refname)%00%(objectname)%00%(symref)"
    prefixes = [HEADS, _REMOTES] if with_remotes else [HEADS]
    local, remote, aliases = {}, {}, {}
    current = None
    for line in filter(None, repo.text("for-each-ref", form, *prefixes).split("\n")):
        mark, ref, tip, target = line.split("\0")
        if ref.startswith(HEADS):
            local[ref.removeprefix(HEADS)] = tip
        else:
            remote[ref.removeprefix(_REMOTES)] = tip
        if target:
            aliases[ref] = target
        if mark == "*":
            current = ref.removeprefix(HEADS)
    return Branches(local, remote, aliases, current)


def default_branch(repo: Repo) -> DefaultBranch:
    """Return the default branch's name and tip.

    In a clone the tip is origin's, unless the local branch is only ahead of it.
    """
    branches = list_branches(repo)
    name = default_name(repo, branches)
    if name is None:
        return DefaultBranch(repo.branch() or USUAL_DEFAULTS[0], repo.resolve("HEAD"))
    local = branches.local.get(name)
    remote = None if repo.bare else branches.remote.get(f"origin/{name}")
    if local and remote and local != remote and not repo.is_ancestor(remote, local):
        return DefaultBranch(name, remote)
    return DefaultBranch(name, local or remote)


def default_name(repo: Repo, branches: Branches) -> str | None:
    """Return the name of the default branch, or None if no branch qualifies.

    A clone takes the first that exists of: origin's default, the usual names, another remote's
    default, and the current branch.
    """
    if repo.bare:
        return policy_branch(repo, branches) or host_default(branches.current, branches.local)
    remote_defaults = {
        ref: target.removeprefix(ref.removesuffix("HEAD"))
        for ref, target in branches.aliases.items()
        if ref.startswith(_REMOTES) and ref.endswith("/HEAD")
    }
    origins = remote_defaults.get(f"{_REMOTES}origin/HEAD")
    current = branches.current or repo.branch()
    for name in (origins, *USUAL_DEFAULTS, *remote_defaults.values(), current):
        if name and (name in branches.local or f"origin/{name}" in branches.remote):
            return name
    return None


def pinned_branch(repo: Repo) -> str | None:
    """Return the name that this host has pinned as its policy's branch, if any."""
    for name in PIN_FILES:
        with suppress(FileNotFoundError), open(os.path.join(repo.git_dir, name), "rb") as file:
            return os.fsdecode(file.read()).strip()
    return None


def policy_branch(repo: Repo, branches: Branches) -> str | None:
    """Return the pinned branch, or None if there is none. Raise if it is gone and others remain."""
    name = pinned_branch(repo)
    if not name or not branches.local:
        return None
    if name not in branches.local:
        raise GitauditError(
            f"this host takes its policy from the branch {name}, which is gone",
            "If it was renamed, run `gitaudit install-hooks --branch NEW-NAME` on the host.",
        )
    return branches.aliases.get(HEADS + name, name).removeprefix(HEADS)


def host_default(head: str | None, branches: Collection[str]) -> str | None:
    """Return a host's default branch: the one that its HEAD names, or else the likeliest one."""
    existing = (name for name in (head, *USUAL_DEFAULTS) if name in branches)
    return next(existing, min(branches, default=None))


def remote_head(repo: Repo, remote: str) -> str | None:
    """Return the branch that a remote's HEAD named when this clone last heard from it."""
    prefix = f"{_REMOTES}{remote}/"
    found = repo.attempt("symbolic-ref", "--quiet", f"{prefix}HEAD")
    return os.fsdecode(found.stdout).strip().removeprefix(prefix) or None


def ask_remote_head(repo: Repo, remote: str) -> str | None:
    """Ask a remote which branch its HEAD names. Return None if it does not say."""
    answer = repo.attempt("ls-remote", "--symref", "--", remote, "HEAD").stdout
    found = re.match(f"ref: {HEADS}(.+)\tHEAD", os.fsdecode(answer))
    return found[1] if found else None
