"""Installs and removes everything that makes git call gitaudit."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitaudit.config.config_toml import CONFIG_PATH, parse_config
from gitaudit.config.watch_list import WATCH_FILE
from gitaudit.gate.policy import policy_at
from gitaudit.git.default_branch import default_branch
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks import chain, gitolite, hooks_path, merge_driver
from gitaudit.setup.hooks.hosts import (
    HOSTS,
    HostOptions,
    detect_host,
    options_files,
    read_options,
    write_options,
)
from gitaudit.setup.hooks.policy_branch import REPIN_HINT, head_warning, pin_branch, unpin_branch
from gitaudit.setup.hooks.shims import CLONE_HOOKS, HOST_HOOKS, is_shim, write_if_changed
from gitaudit.setup.worktree_file import read_file
from gitaudit.signing.keyring import whole_fingerprint
from gitaudit.util.errors import GitauditError

KEY_RULES_OFF = "signature, iteration-record, protected-path and policy-change are off"


def install_hooks(
    repo: Repo,
    *,
    warn: bool = False,
    root_keys: Sequence[str] = (),
    host: str | None = None,
    branch: str | None = None,
) -> list[str]:
    """Install the hooks in a clone or a bare repository. Return a line for each change."""
    options = HostOptions(warn, tuple(map(whole_fingerprint, root_keys)))
    if repo.bare:
        host = host or detect_host(repo)
        option_changes = pin_branch(repo, branch, host) + write_options(repo, HOSTS[host], options)
        return _install_on_host(repo, host) + option_changes
    if warn or root_keys or host or branch:
        raise GitauditError(
            f"--warn, --root-key, --branch and --host are for a bare repository, not {repo.folder}",
            "Run this on the host. In a clone, use `gitaudit verify --root-key FINGERPRINT`.",
        )
    log = parse_config(read_file(repo, CONFIG_PATH)).log
    return _install_for_git(repo, CLONE_HOOKS) + merge_driver.install(repo, log)


def uninstall_hooks(repo: Repo) -> list[str]:
    """Undo `install_hooks` exactly. Return a line for each change."""
    gitolite.refuse_if_listed(repo)
    done = _uninstall_chained(repo, CLONE_HOOKS + HOST_HOOKS) + hooks_path.uninstall(repo)
    for file in (*options_files(repo), Path(repo.git_dir, WATCH_FILE)):
        file.unlink(missing_ok=True)
    unpin_branch(repo)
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
        changed = write_if_changed(Path(repo.common_dir, host.drop_in), host.shim())
        return [f"Installed {host.drop_in}, for {host.title}"] if changed else []
    if name != "gitolite":
        return _install_for_git(repo, HOST_HOOKS)
    if listed := gitolite.listed_shim(repo):
        changed = write_if_changed(listed.resolve(), host.shim())
        return [f"Updated {listed.resolve()}"] if changed else []
    done = gitolite.install_repo_specific_shim(repo)
    gitolite.refuse_if_managed(repo)
    return done + _install_for_git(repo, HOST_HOOKS)


def _install_for_git(repo: Repo, hooks: Sequence[str]) -> list[str]:
    if other := hooks_path.other_folder(repo):
        done = hooks_path.install(repo, hooks, other)
        _uninstall_chained(repo, hooks)
        return done
    folder = Path(repo.common_dir, "hooks")
    done = [line for hook in hooks for line in chain.install(folder, hook)]
    return done + hooks_path.uninstall(repo)


def _uninstall_chained(repo: Repo, hooks: Sequence[str]) -> list[str]:
    folder = Path(repo.common_dir, "hooks")
    return [line for hook in hooks for line in chain.uninstall(folder, hook)]


def notices(repo: Repo) -> list[str]:
    """Return warnings about what the installed hooks will not check."""
    if not repo.bare:
        return _about_keys(repo, repo.resolve("HEAD"))
    options = read_options(repo)
    _, tip = default_branch(repo)
    if tip:
        lines = _about_keys(repo, tip)
    else:
        if options.root_keys:
            trust = "must hold a pinned root key."
        else:
            trust = "are trusted as they come. To pin one, add --root-key FINGERPRINT."
        lines = [
            "There is no branch here yet. The first push sets the baseline: history before "
            f"the commit that adopts gitaudit is not judged, and the first keys {trust}"
        ]
    if warning := head_warning(repo):
        lines.append(f"{warning}. {REPIN_HINT}")
    if options.warn:
        lines.append("Violations are reported but accepted. To refuse, run this without --warn.")
    if detect_host(repo) == "gitolite" and not gitolite.listed_shim(repo):
        lines.append(f"{gitolite.UNLISTED_WARNING}. {gitolite.LIST_HINT}")
    return lines


def _about_keys(repo: Repo, revision: str | None) -> list[str]:
    try:
        policy = policy_at(repo, revision)
    except GitauditError as error:
        return [f"The policy cannot be read: {error.message}. Run `gitaudit doctor`."]
    if policy.keyring:
        return []
    return [
        f"The policy has no keys, so {KEY_RULES_OFF}. "
        f"{policy.config.log.path} is guarded. `gitaudit init`, in a clone, turns the rest on."
    ]
