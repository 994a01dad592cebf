"""Hooks for a repository whose hooks folder is not its own to change.

`core.hooksPath` may name a tracked folder, one that husky rewrites, or one that many repositories
share. So git is led to a folder of ours, whose shims run the hooks of that other folder first.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import render, write_file
from gitaudit.util.errors import GitauditError

FOLDER = "gitaudit-hooks"

_ALWAYS_FORWARDED = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-push", "pre-auto-gc"),
    *("pre-receive", "update", "post-receive", "post-update"),
)
# Git slows down, or acts otherwise, when one of these merely exists.
_FORWARDED_IF_PRESENT = (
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
    """Where the hooks would be without gitaudit, unless that is the repository's own folder."""
    own = Path(os.path.realpath(repo.common_dir), "hooks")
    settings = repo.answer("config", "--type=path", "--get-all", "core.hooksPath") or ""
    paths = [path for path in settings.split("\n") if path and not path.endswith(FOLDER)]
    folder = Path(repo.folder, paths[-1]) if paths else own
    return None if folder.resolve() == own else folder


def is_active(repo: Repo) -> bool:
    return (repo.setting("core.hooksPath") or "").endswith(FOLDER)


def install(repo: Repo, hooks: Sequence[str], other: Path) -> list[str]:
    folder = Path(repo.common_dir, FOLDER)
    present = [hook for hook in _FORWARDED_IF_PRESENT if (other / hook).exists()]
    changed = False
    for hook in (*_ALWAYS_FORWARDED, *present):
        shim = render(hook, "hooksPath", source=hook if hook in hooks else "forward")
        changed |= write_file(folder / hook, shim)
    paths = (FOLDER, FOLDER) if repo.bare else (str(folder), f".git/{FOLDER}")
    for include, path in zip(_INCLUDES.values(), paths, strict=True):
        file = os.path.join(repo.common_dir, include)
        if repo.answer("config", "--file", file, "core.hooksPath") != path:
            repo.run("config", "--file", file, "core.hooksPath", path)
            changed = True
    if not is_active(repo):
        changed = True
        _remove_includes(repo)
        for key, include in _INCLUDES.items():
            repo.run("config", "--local", "--add", key, include)
    if not is_active(repo):
        uninstall(repo)
        origin = repo.text("config", "--show-origin", "core.hooksPath").partition("\t")[0]
        raise GitauditError(
            f"core.hooksPath is set in {origin}, which outranks the repository's config",
            "Move that setting to the repository's config, then run `gitaudit install-hooks`.",
        )
    said = f"Installed {', '.join(hooks)} in {FOLDER}/; the hooks in {other} still run, untouched"
    return [said] if changed else []


def uninstall(repo: Repo) -> list[str]:
    folder = Path(repo.common_dir, FOLDER)
    if not folder.is_dir():
        return []
    _remove_includes(repo)
    shutil.rmtree(folder)
    return [f"Removed {FOLDER}/"]


def _remove_includes(repo: Repo) -> None:
    for key, include in _INCLUDES.items():
        if repo.answer("config", "--local", "--fixed-value", "--get", key, include):
            repo.run("config", "--local", "--fixed-value", "--unset-all", key, include)
