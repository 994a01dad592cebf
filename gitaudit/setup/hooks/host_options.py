"""`--warn` and `--root-key`, kept in a bare repository for pre-receive to read."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.hosts import HOSTS, Host
from gitaudit.setup.hooks.shims import write_file


class HostOptions(NamedTuple):
    warn: bool = False
    root_keys: tuple[str, ...] = ()


def options_files(repo: Repo) -> list[Path]:
    """The hook obeys each of these, whichever host it was installed for."""
    return sorted({Path(repo.common_dir, host.options_file) for host in HOSTS.values()})


def read_options(repo: Repo) -> HostOptions:
    files = filter(Path.is_file, options_files(repo))
    words = [word for file in files for word in file.read_text(errors="replace").split()]
    return HostOptions(
        "--warn" in words, tuple(key for flag, key in pairwise(words) if flag == "--root-key")
    )


def write_options(repo: Repo, host: Host, wanted: HostOptions) -> list[str]:
    """Pinned keys stay until others are given, so that an upgrade cannot unpin them."""
    before = read_options(repo)
    after = HostOptions(wanted.warn, wanted.root_keys or before.root_keys)
    lines = ["--warn\n"] * after.warn + [f"--root-key\n{key}\n" for key in after.root_keys]
    ours = Path(repo.common_dir, host.options_file)
    if lines:
        write_file(ours, "".join(lines).encode(), 0o644)
    for file in options_files(repo):
        if file != ours or not lines:
            file.unlink(missing_ok=True)
    done = [f"Pinned the root key {key}" for key in after.root_keys if key not in before.root_keys]
    done += [f"Unpinned {key}" for key in before.root_keys if key not in after.root_keys]
    if after.warn != before.warn:
        done.append("Set the hook to warn only" if after.warn else "Set the hook to refuse")
    return done
