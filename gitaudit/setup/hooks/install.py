"""Installs and removes everything that makes git call gitaudit."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitaudit.config.config_toml import CONFIG_PATH, parse_config
from gitaudit.gate.watch_list import WATCH_FILE
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks import chain, gitolite, hooks_path, merge_driver
from gitaudit.setup.hooks.host_options import HostOptions, options_files, write_options
from gitaudit.setup.hooks.hosts import HOSTS, detect_host
from gitaudit.setup.hooks.shims import CLONE_HOOKS, HOST_HOOKS, is_shim, write_file
from gitaudit.setup.worktree_file import present
from gitaudit.signing.fingerprints import whole_fingerprint
from gitaudit.util.errors import GitauditError


def install_hooks(
    repo: Repo, *, warn: bool = False, root_keys: Sequence[str] = (), host: str | None = None
) -> list[str]:
    """Guard a clone or a bare repository. Returns what changed: nothing, the second time."""
    options = HostOptions(warn, tuple(map(whole_fingerprint, root_keys)))
    if repo.bare:
        host = host or detect_host(repo)
        noted = write_options(repo, HOSTS[host], options)
        return _install_on_host(repo, host) + noted
    if warn or root_keys or host:
        raise GitauditError(
            f"--warn, --root-key and --host are for a bare repository, not {repo.folder}",
            "Run this on the host. In a clone, use `gitaudit verify --root-key FINGERPRINT`.",
        )
    log = parse_config(present(repo, CONFIG_PATH)).log
    return _install_for_git(repo, CLONE_HOOKS) + merge_driver.install(repo, log)


def uninstall_hooks(repo: Repo) -> list[str]:
    """Undo `install_hooks`, byte for byte. Returns what changed."""
    gitolite.refuse_if_listed(repo)
    done = _uninstall_beside(repo, CLONE_HOOKS + HOST_HOOKS) + hooks_path.uninstall(repo)
    for file in (*options_files(repo), Path(repo.git_dir, WATCH_FILE)):
        file.unlink(missing_ok=True)
    for host in HOSTS.values():
        if host.drop_in and is_shim(file := Path(repo.common_dir, host.drop_in)):
            file.unlink()
            done.append(f"Removed {host.drop_in}")
            with suppress(OSError):  # other hooks are in them
                file.parent.rmdir()
                file.parent.parent.rmdir()
    return done + merge_driver.uninstall(repo)


def _install_on_host(repo: Repo, name: str) -> list[str]:
    host = HOSTS[name]
    if host.drop_in:
        changed = write_file(Path(repo.common_dir, host.drop_in), host.shim())
        return [f"Installed {host.drop_in}, for {host.title}"] if changed else []
    if name != "gitolite":
        return _install_for_git(repo, HOST_HOOKS)
    if listed := gitolite.listed_shim(repo):
        changed = write_file(listed.resolve(), host.shim())
        return [f"Updated {listed.resolve()}"] if changed else []
    done = gitolite.offer_shim(repo)
    gitolite.refuse_if_managed(repo)
    return done + _install_for_git(repo, HOST_HOOKS)


def _install_for_git(repo: Repo, hooks: Sequence[str]) -> list[str]:
    if other := hooks_path.other_folder(repo):
        done = hooks_path.install(repo, hooks, other)
        _uninstall_beside(repo, hooks)
        return done
    folder = Path(repo.common_dir, "hooks")
    done = [line for hook in hooks for line in chain.install(folder, hook)]
    return done + hooks_path.uninstall(repo)


def _uninstall_beside(repo: Repo, hooks: Sequence[str]) -> list[str]:
    folder = Path(repo.common_dir, "hooks")
    return [line for hook in hooks for line in chain.uninstall(folder, hook)]
