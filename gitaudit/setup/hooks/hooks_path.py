"""Installs hooks where `core.hooksPath` names a folder that gitaudit must not change.

That folder may be tracked, rewritten by husky, or shared by many repositories. So gitaudit points
`core.hooksPath` at a folder of its own, whose shims run the other folder's hooks first.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import render, write_if_changed
from gitaudit.util.errors import GitauditError

FOLDER = "gitaudit-hooks"
_EARLIER = f"{FOLDER}/earlier.config"
"""Gives the other folder's hooks their own `core.hooksPath` back. The shims keep it up to date."""

_ALWAYS_CHAINED = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-push", "pre-auto-gc"),
    *("pre-receive", "update", "post-receive", "post-update"),
)
# Git slows down, or behaves differently, when one of these merely exists.
_CHAINED_IF_USED = (
    *("reference-transaction", "post-index-change", "push-to-checkout", "proc-receive"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
# The setting comes by an include at the end of the config, so it still wins when husky sets its
# own again. The second is relative, so that a clone can be moved; linked work trees need the first.
_INCLUDES = {
    "includeIf.gitdir:**.path": f"{FOLDER}/anywhere.config",
    "includeIf.gitdir:**/.git.path": f"{FOLDER}/main-work-tree.config",
}


def other_folder(repo: Repo) -> Path | None:
    """Return the folder that the user's `core.hooksPath` names, unless it is the default one."""
    own = Path(os.path.realpath(repo.common_dir), "hooks")
    folder = Path(repo.folder, _other_setting(repo) or own)
    return None if folder.resolve() == own else folder


def _other_setting(repo: Repo) -> str | None:
    settings = config.get_all(repo, "core.hooksPath", type="path")
    return next((path for path in reversed(settings) if path and not path.endswith(FOLDER)), None)


def is_active(repo: Repo) -> bool:
    # The second is what a hook of the user's sees, and such a hook may run gitaudit.
    last = [each for each in config.list_all(repo) if each.key == "core.hookspath"][-1:]
    return any(each.value.endswith(FOLDER) or each.origin.endswith(_EARLIER) for each in last)


def install(repo: Repo, hooks: Sequence[str], other: Path) -> list[str]:
    """Install `hooks`, and pass every other hook on to the folder `other`. Return what changed."""
    folder = Path(repo.common_dir, FOLDER)
    used = [hook for hook in _CHAINED_IF_USED if (other / hook).exists()]
    changed = False
    for hook in (*_ALWAYS_CHAINED, *used):
        shim = render(hook, "hooksPath", source=hook if hook in hooks else "forward")
        changed |= write_if_changed(folder / hook, shim)
    paths = (FOLDER, FOLDER) if repo.bare else (str(folder), f".git/{FOLDER}")
    for include, path in zip(_INCLUDES.values(), paths, strict=True):
        file = os.path.join(repo.common_dir, include)
        if config.get(repo, "core.hooksPath", file=file) != path:
            config.set_value(repo, "core.hooksPath", path, file=file)
            changed = True
    # Written here too, since a pusher or a sandboxed agent may be unable to.
    theirs = _other_setting(repo) or str(other)
    config.set_value(repo, "core.hooksPath", theirs, file=os.path.join(repo.common_dir, _EARLIER))
    if not is_active(repo):
        changed = True
        _remove_includes(repo)
        for key, include in _INCLUDES.items():
            config.add(repo, key, include)
    if not is_active(repo):
        uninstall(repo)
        origin = {each.key: each.origin for each in config.list_all(repo)}["core.hookspath"]
        raise GitauditError(
            f"core.hooksPath is set in {origin}, which overrides the repository's config",
            "Move that setting to the repository's config, then run `gitaudit install-hooks`.",
        )
    if not changed:
        return []
    return [f"Installed {', '.join(hooks)} in {FOLDER}/; the hooks in {other} still run, untouched"]


def uninstall(repo: Repo) -> list[str]:
    folder = Path(repo.common_dir, FOLDER)
    if not folder.is_dir():
        return []
    _remove_includes(repo)
    shutil.rmtree(folder)
    return [f"Removed {FOLDER}/"]


def _remove_includes(repo: Repo) -> None:
    for key, include in _INCLUDES.items():
        config.unset(repo, key, include)
