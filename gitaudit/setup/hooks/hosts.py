"""The kinds of git host: how to detect each, and where it keeps its hook and options."""

import os
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import read_start, render, write_if_changed


class Host(NamedTuple):
    title: str
    drop_in: str | None = None
    """The shim's path, if the host runs every file in a hooks folder."""
    prefix: str = ""
    options_file: str = "gitaudit-options"

    def shim(self) -> bytes:
        """Return the shim for a host that runs the other hooks itself."""
        return render("pre-receive", "nothing", self.prefix)


HOSTS = {
    "plain": Host("a plain bare repository"),
    # They may overwrite hooks/pre-receive at any time.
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
    """Return the key in HOSTS for the host that keeps this bare repository."""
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
    """Return whether this is OWNER/NAME.git in a Forgejo that keeps its hooks in one place."""
    if folder.parent.parent.name in ("forgejo-repositories", "gitea-repositories"):
        return True
    configs = (
        above / home / ".gitconfig"
        for above in folder.parents[2:4]
        for home in ("home", "data/home", "gitea/home")
    )
    return any(b"hooksPath" in read_start(file) for file in configs if os.access(file, os.R_OK))


class HostOptions(NamedTuple):
    """`--warn` and `--root-key`, stored in a bare repository for pre-receive to read."""

    warn: bool = False
    root_keys: tuple[str, ...] = ()


def options_files(repo: Repo) -> list[Path]:
    """Return every host's options file. The hook reads them all."""
    return sorted({Path(repo.common_dir, host.options_file) for host in HOSTS.values()})


def read_options(repo: Repo) -> HostOptions:
    files = filter(Path.is_file, options_files(repo))
    words = [word for file in files for word in file.read_text(errors="replace").split()]
    return HostOptions(
        "--warn" in words, tuple(key for flag, key in pairwise(words) if flag == "--root-key")
    )


def write_options(repo: Repo, host: Host, wanted: HostOptions) -> list[str]:
    """Store the options, and return what changed.

    Pinned keys stay until others are given, so that an upgrade cannot unpin them.
    """
    before = read_options(repo)
    after = HostOptions(wanted.warn, wanted.root_keys or before.root_keys)
    lines = ["--warn\n"] if after.warn else []
    lines += [f"--root-key\n{key}\n" for key in after.root_keys]
    ours = Path(repo.common_dir, host.options_file)
    if lines:
        write_if_changed(ours, "".join(lines).encode(), 0o644)
    for file in options_files(repo):
        if file != ours or not lines:
            file.unlink(missing_ok=True)
    done = [f"Pinned the root key {key}" for key in after.root_keys if key not in before.root_keys]
    done += [f"Unpinned {key}" for key in before.root_keys if key not in after.root_keys]
    if after.warn != before.warn:
        done.append("Set the hook to warn only" if after.warn else "Set the hook to refuse")
    return done
