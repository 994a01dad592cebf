"""Installs the hook on gitolite, where gitolite.conf lists each repository's hooks."""

import os
import shutil
import subprocess
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.hosts import HOSTS
from gitaudit.setup.hooks.shims import is_shim, write_if_changed
from gitaudit.util.errors import GitauditError

OPTION = "option hook.pre-receive.gitaudit"
UNLISTED_WARNING = "gitolite would drop this hook if it gave the repository another pre-receive"
LIST_HINT = f"Give the repository `{OPTION} = gitaudit` in gitolite.conf; docs/hosts.md says how."


def listed_shim(repo: Repo) -> Path | None:
    """Return the link to the shim that gitolite creates once gitolite.conf lists the hook."""
    return next(filter(is_shim, Path(repo.common_dir, "hooks").glob("pre-receive.h*")), None)


def install_repo_specific_shim(repo: Repo) -> list[str]:
    """Add the shim to gitolite's repo-specific hooks, if those are enabled."""
    folder = _repo_specific_folder(repo)
    if folder and write_if_changed(folder / "gitaudit", HOSTS["gitolite"].shim()):
        return [f"Installed {folder / 'gitaudit'}, for gitolite"]
    return []


def refuse_if_managed(repo: Repo) -> None:
    """Refuse if gitolite manages pre-receive, since it would silently replace the shim."""
    hook = Path(repo.common_dir, "hooks", "pre-receive").resolve()
    if hook.name == "multi-hook-driver":
        hint = LIST_HINT
    elif hook.parent.parts[-2:] == ("hooks", "common"):
        hint = f"Make {hook} a repo-specific hook, as gitolite cannot run both kinds.\n{LIST_HINT}"
    else:
        return
    raise GitauditError("not guarded yet: gitolite manages this repository's pre-receive", hint)


def refuse_if_listed(repo: Repo) -> None:
    if listed_shim(repo):
        raise GitauditError(
            "gitolite.conf gives this repository the gitaudit hook",
            f'Set `{OPTION} = ""` there and push that, then run this command again.',
        )


def _repo_specific_folder(repo: Repo) -> Path | None:
    # Every repository's update hook is a link into ~/.gitolite.
    update = Path(repo.common_dir, "hooks", "update").resolve()
    home = next((above.parent for above in update.parents if above.name == ".gitolite"), None)
    program = home and (shutil.which("gitolite") or shutil.which(home / "bin" / "gitolite"))
    if not program:
        return None
    asked = subprocess.run(
        [program, "query-rc", "-n", "LOCAL_CODE"],
        env={**os.environ, "HOME": str(home)},
        capture_output=True,
        text=True,
        check=False,
    )
    return None if asked.returncode else Path(asked.stdout, "hooks", "repo-specific")
