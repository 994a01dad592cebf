"""Which git host keeps a bare repository, and where that host wants a pre-receive hook."""

import os
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import opening, render


class Host(NamedTuple):
    title: str
    drop_in: str | None = None
    """A file of our own, which the host runs beside its other hooks."""
    prefix: str = ""
    options_file: str = "gitaudit-options"

    def shim(self) -> bytes:
        """The hook for a host that runs the other hooks by itself."""
        return render("pre-receive", "nothing", self.prefix)


HOSTS = {
    "plain": Host("a plain bare repository"),
    # They write hooks/pre-receive again at will.
    "gitea": Host("Gitea or Forgejo", "hooks/pre-receive.d/gitaudit"),
    # Its web pages show only lines with this prefix, and its backups keep only custom_hooks/.
    "gitlab": Host(
        "GitLab",
        "custom_hooks/pre-receive.d/gitaudit",
        "GL-HOOK-ERR: ",
        "custom_hooks/gitaudit-options",
    ),
    "gitolite": Host("gitolite"),
}


def detect_host(repo: Repo) -> str:
    folder = Path(repo.common_dir)
    for name, host in HOSTS.items():
        if host.drop_in and (folder / host.drop_in).exists():
            return name
    if (folder / "hooks/pre-receive.d/gitea").exists() or _has_central_hooks(folder):
        return "gitea"
    if {"@hashed", "@cluster"} & set(folder.parts) or repo.setting("gitlab.fullpath"):
        return "gitlab"
    if ".gitolite" in (folder / "hooks/update").resolve().parts:
        return "gitolite"
    return "plain"


def _has_central_hooks(folder: Path) -> bool:
    """Whether this is OWNER/NAME.git in a Forgejo that keeps its own hooks in one place."""
    if folder.parent.parent.name in ("forgejo-repositories", "gitea-repositories"):
        return True
    configs = (
        above / home / ".gitconfig"
        for above in folder.parents[2:4]
        for home in ("home", "data/home", "gitea/home")
    )
    return any(b"hooksPath" in opening(file) for file in configs if os.access(file, os.R_OK))
