"""Installs and removes everything that makes git call gitaudit."""

from collections.abc import Sequence
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.install import beside, forwarding, merge_driver
from gitaudit.install.hosts import HOSTS, detect_host
from gitaudit.install.shims import CLONE_HOOKS, HOST_HOOKS, is_shim, render, write_file


def install_hooks(repo: Repo) -> list[str]:
    """Guard a clone or a bare repository. Returns what changed: nothing, the second time."""
    if not repo.bare:
        log = merge_driver.configured_log(repo)
        return _install_for_git(repo, CLONE_HOOKS) + merge_driver.install(repo, log)
    host = HOSTS[detect_host(repo)]
    if not host.drop_in:
        return _install_for_git(repo, HOST_HOOKS)
    shim = render("pre-receive", "nothing", host.prefix)
    changed = write_file(Path(repo.common_dir, host.drop_in), shim)
    return [f"Installed {host.drop_in}, for {host.title}"] if changed else []


def uninstall_hooks(repo: Repo) -> list[str]:
    """Undo `install_hooks`, byte for byte. Returns what changed."""
    done = _uninstall_beside(repo, CLONE_HOOKS + HOST_HOOKS) + forwarding.uninstall(repo)
    for host in HOSTS.values():
        if host.drop_in and is_shim(file := Path(repo.common_dir, host.drop_in)):
            file.unlink()
            done.append(f"Removed {host.drop_in}")
    return done + merge_driver.uninstall(repo)


def _install_for_git(repo: Repo, hooks: Sequence[str]) -> list[str]:
    if other := forwarding.other_folder(repo):
        done = forwarding.install(repo, hooks, other)
        _uninstall_beside(repo, hooks)
        return done
    folder = Path(repo.common_dir, "hooks")
    done = [line for hook in hooks for line in beside.install(folder, hook)]
    return done + forwarding.uninstall(repo)


def _uninstall_beside(repo: Repo, hooks: Sequence[str]) -> list[str]:
    folder = Path(repo.common_dir, "hooks")
    return [line for hook in hooks for line in beside.uninstall(folder, hook)]
