"""Which git host keeps a bare repository, and where that host wants a pre-receive hook."""

from pathlib import Path
from typing import NamedTuple

from gitaudit.git.repo import Repo


class Host(NamedTuple):
    title: str
    drop_in: str | None = None
    """A file of our own, which the host runs beside its other hooks."""
    prefix: str = ""


HOSTS = {
    "plain": Host("a plain bare repository"),
    # They write hooks/pre-receive again at will.
    "gitea": Host("Gitea or Forgejo", "hooks/pre-receive.d/gitaudit"),
    # Its web pages show only the lines that start so.
    "gitlab": Host("GitLab", "custom_hooks/pre-receive.d/gitaudit", "GL-HOOK-ERR: "),
    "gitolite": Host("gitolite"),
}


def detect_host(repo: Repo) -> str:
    folder = Path(repo.common_dir)
    for name, host in HOSTS.items():
        if host.drop_in and (folder / host.drop_in).exists():
            return name
    if (folder / "hooks/pre-receive.d/gitea").exists():
        return "gitea"
    if {"@hashed", "@cluster"} & set(folder.parts) or repo.setting("gitlab.fullpath"):
        return "gitlab"
    if ".gitolite" in (folder / "hooks/update").resolve().parts:
        return "gitolite"
    return "plain"
