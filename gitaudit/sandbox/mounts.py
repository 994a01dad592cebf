"""Decides what a command sees at each path. What is not named here is read-only."""

import os
import pwd
import shlex
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import gitaudit
from gitaudit.agents.registry import NAMES, adapter
from gitaudit.config.loop_toml import SandboxSettings
from gitaudit.git.exec_paths import exec_paths
from gitaudit.git.repo import Repo
from gitaudit.sandbox import caches, tool_settings
from gitaudit.sandbox.credentials import without_credentials
from gitaudit.sandbox.paths import (
    innermost,
    is_in_work_tree,
    make_folders,
    own_python,
    path_outside,
    real_paths,
    symlinks_to,
)
from gitaudit.sandbox.toolchains import named_programs, toolchain_paths
from gitaudit.signing.signer import private_paths
from gitaudit.util.files import AnyPath

_XDG_FOLDERS = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


class Mount(NamedTuple):
    kind: Literal["hidden", "read", "write", "empty", "cache", "copy", "symlink"]
    """`empty` and `cache` can be written, in the store. A `cache` starts with the user's files."""
    source: str = ""
    """What a `copy` or a `write` shows in place of its own path, or the target of a `symlink`."""


class Access(NamedTuple):
    """What one command gets, besides what every command gets."""

    readable: Sequence[AnyPath] = ()
    writable: Sequence[AnyPath] = ()
    """Folders, which are made if they are missing."""
    read_only: Sequence[AnyPath] = ()
    """Takes back parts of `writable`, such as an agent's own settings."""
    caches: Sequence[AnyPath] = ()
    """What is written to these folders is seen only inside."""
    variables: Sequence[str] = ()
    """Secret variables, by names or patterns such as `AWS_*`."""
    hosts: Sequence[str] = ()
    commands: Sequence[str] = ()
    """Command lines. The scripts that they name are shown."""


class Mounts(NamedTuple):
    """What every command in one work tree sees."""

    root: str
    store: caches.Store
    common: dict[str, Mount]
    """By real path. Where two nest, the inner one wins."""
    symlinks: dict[str, str]
    """Those on the way to the paths in `common`."""
    keys: tuple[str, ...]
    chosen: tuple[str, ...]
    """The paths that the user named. A socket or a login among them is shown; a key never is."""
    git_settings: tuple[str, ...]
    package_settings: tuple[str, ...]

    def protecting(self, paths: Iterable[str]) -> "Mounts":
        """Return these mounts with `paths` read-only, even in /tmp, unless the user opened them."""
        common = dict(self.common)
        _protect(common, list(paths), list(self.chosen))
        return self._replace(common=common)

    def for_command(self, access: Access, *, registry_logins: bool = False) -> dict[str, Mount]:
        """Return the mounts of one command, each after the one that holds it."""
        mounts = dict(self.common)
        # Looked for afresh, because a key or a socket may have appeared since the run began.
        keys = real_paths([*self.keys, *private_paths()])
        sockets = [path for path in real_paths(_service_sockets()) if path not in self.chosen]
        _hide(mounts, (path for path in real_paths(_agent_states()) if path not in self.chosen))
        mounts |= dict.fromkeys(make_folders(access.caches), Mount("cache"))
        mounts |= dict.fromkeys(make_folders(access.writable), Mount("write"))
        # An agent's setting may be a link that it made, to what it should not see.
        settings = (path for path in real_paths(access.read_only) if not innermost(path, sockets))
        mounts |= dict.fromkeys(settings, Mount("read"))
        readable = list(access.readable)
        for command in access.commands:
            readable += named_programs(command, self.root)
        cleaned = list(self.git_settings)
        if registry_logins:
            readable += [*self.package_settings, *tool_settings.registry_login_files()]
        else:
            cleaned += self.package_settings
        _show(mounts, real_paths(readable))
        for file in cleaned:
            self._add_clean_copy(mounts, file)
        mounts = {path: mount for path, mount in mounts.items() if not innermost(path, keys)}
        _hide(mounts, [*keys, *sockets])
        symlinks = dict(self.symlinks)
        for path in [*readable, *access.writable, *access.read_only, *access.caches]:
            symlinks |= symlinks_to(path)
        for path, target in symlinks.items():
            if kind_at(mounts, path) == "hidden":
                mounts[path] = Mount("symlink", target)
        return dict(sorted(mounts.items()))

    def _add_clean_copy(self, mounts: dict[str, Mount], file: str) -> None:
        path = os.path.realpath(file)
        if innermost(path, self.chosen):
            return
        with suppress(OSError):  # then the command cannot read it either
            original = Path(path).read_bytes()
            cleaned = without_credentials(file, original)
            if cleaned == original:
                _show(mounts, [path])
            elif copy := self.store.keep(path, cleaned):
                mounts[path] = Mount("copy", copy)
            else:
                _hide(mounts, [path])


def kind_at(mounts: dict[str, Mount], path: str) -> str:
    """Return the kind of the mount that holds `path`."""
    return mounts.get(innermost(path, mounts), Mount("read")).kind


def mounts_for(repo: Repo, settings: SandboxSettings, commands: Iterable[str]) -> Mounts:
    """Return what every command sees. The programs that `commands` name are shown."""
    root = os.path.realpath(repo.root)
    scratch = real_paths(["/tmp", tempfile.gettempdir()])
    homes = _home_folders(scratch)
    store = caches.open_store(root)
    writable = _configured(root, settings.writable)
    readable = _configured(root, settings.readable)
    opened = real_paths([root, *writable])
    cache_folders = make_folders(caches.cache_folders())
    build_caches = [*caches.build_caches(), *caches.installed_in_caches()]

    mounts = dict.fromkeys(scratch, Mount("write"))
    mounts |= dict.fromkeys(cache_folders, Mount("empty"))
    mounts |= dict.fromkeys(make_folders(build_caches), Mount("cache"))
    own = real_paths([root, repo.common_dir, *homes, sys.prefix, *gitaudit.__path__])
    mounts |= dict.fromkeys(_top_folders(own, scratch), Mount("read"))
    _hide(mounts, homes)
    # A cache that the user has opened is shared as it is.
    for path in [*cache_folders, *real_paths(build_caches)]:
        if innermost(path, opened) not in ("", *homes):
            mounts.pop(path, None)
    mounts |= dict.fromkeys(opened, Mount("write"))
    # In a linked work tree, `.git` is a file that says where git's directory is.
    git = [repo.common_dir, repo.git_dir, os.path.join(root, ".git")]
    mounts |= dict.fromkeys(real_paths(git), Mount("read"))
    _protect(mounts, [*own_python(), *exec_paths(repo), *path_outside(root)], [*opened, *scratch])

    git_settings = tool_settings.git_settings(repo)
    package_settings = tool_settings.package_settings(path_outside(root))
    hidden = [*homes, *cache_folders, *real_paths(_agent_states())]
    shown = [
        *toolchain_paths(root, hidden, commands),
        *tool_settings.files_named_in([*git_settings, *package_settings]),
        *_borrowed_objects(repo.common_dir + "/objects"),
    ]
    _show(mounts, real_paths([*shown, *readable]))
    _add_profile(mounts, store)
    symlinks: dict[str, str] = {}
    spelled = [*shown, *readable, *writable, *git_settings, *package_settings, repo.root]
    for each in [*spelled, *map(str, [*build_caches, *caches.cache_folders()])]:
        symlinks |= symlinks_to(each)
    return Mounts(
        root,
        store,
        mounts,
        symlinks,
        keys=tuple(private_paths(repo)),
        chosen=tuple(real_paths([*writable, *readable])),
        git_settings=tuple(git_settings),
        package_settings=tuple(package_settings),
    )


def _show(mounts: dict[str, Mount], paths: Iterable[str]) -> None:
    for path in sorted(paths):
        kind = kind_at(mounts, path)
        # Without overlays, a cache does not show the user's files either.
        if kind == "hidden" or (kind in ("empty", "cache") and path not in mounts):
            mounts[path] = Mount("read")


def _hide(mounts: dict[str, Mount], paths: Iterable[str]) -> None:
    for path in sorted(paths):
        if kind_at(mounts, path) not in ("hidden", "empty"):
            mounts[path] = Mount("hidden")


def _protect(mounts: dict[str, Mount], run_outside: list[str], allowed: list[str]) -> None:
    """Make what the loop or the user's next git command runs read-only, unless it is `allowed`."""
    for path in sorted(set(real_paths(run_outside)).difference(allowed)):
        if kind_at(mounts, path) != "write":
            continue
        mounts[path] = Mount("read")
        # A mount point cannot be renamed, so nothing can take the place of what lies below one.
        for parent in map(str, Path(path).parents):
            if kind_at(mounts, parent) == "write":
                mounts[parent] = Mount("write")


def _add_profile(mounts: dict[str, Mount], store: caches.Store) -> None:
    """Give login shells, which some agents use, the PATH that the hidden profile would set."""
    path = os.path.join(os.path.realpath(Path.home()), ".profile")
    text = f"export PATH={shlex.quote(os.pathsep.join(os.get_exec_path()))}\n"
    if kind_at(mounts, path) == "hidden" and (copy := store.keep(path, os.fsencode(text))):
        mounts[path] = Mount("copy", copy)


def _home_folders(scratch: list[str]) -> list[str]:
    """Return $HOME, the account's home if that is another, and XDG folders that lie elsewhere."""
    folders = [os.path.expanduser("~"), *(os.environ.get(name, "") for name in _XDG_FOLDERS)]
    with suppress(KeyError):
        folders.append(pwd.getpwuid(os.getuid()).pw_dir)
    # A service's account may have the likes of / or /usr/sbin for its home.
    system = ("/", "/usr", "/usr/bin", "/usr/sbin", "/bin", "/sbin", "/dev", "/var", *scratch)
    return [path for path in real_paths(filter(os.path.isdir, folders)) if path not in system]


def _configured(root: str, paths: Iterable[str]) -> list[str]:
    """Return the paths of a setting, less links in the work tree, which an agent may have made."""
    absolute = (os.path.normpath(os.path.join(root, path)) for path in paths)
    return [
        path for path in absolute if not is_in_work_tree(path, root) or real_paths([path]) == [path]
    ]


def _top_folders(paths: list[str], scratch: list[str]) -> set[str]:
    """Return the top-most folders in a scratch folder that hold any of `paths`.

    Were they writable, a repository or a home there could be renamed and replaced.
    """
    return {
        os.path.join(folder, Path(path).relative_to(folder).parts[0])
        for path in paths
        for folder in scratch
        if path.startswith(folder + "/")
    }


def _borrowed_objects(objects: str) -> list[str]:
    """Return the object folders that a clone made with `--reference` or `--shared` reads."""
    file = Path(objects, "info/alternates")
    lines = os.fsdecode(file.read_bytes()).splitlines() if file.is_file() else []
    return [os.path.join(objects, line) for line in lines if line]


def _agent_states() -> list[Path]:
    return [path for name in NAMES for path in adapter(name).state_paths()]


def _service_sockets() -> list[str]:
    """Return the sockets through which a command could sign, or have something run outside."""
    user = os.getuid()
    return [
        os.environ.get("XDG_RUNTIME_DIR", ""),
        os.environ.get("DOCKER_HOST", "").partition("unix://")[2],
        os.environ.get("TMUX", "").partition(",")[0],
        f"/run/user/{user}",  # gpg-agent, the keyring, and the session bus
        f"/tmp/tmux-{user}",
        *map(str, Path("/tmp").glob("ssh-*")),
        *("/run/dbus", "/run/systemd/private", "/run/screen"),
        *("/run/docker.sock", "/run/containerd", "/run/podman"),
        os.path.expanduser("~/.docker/desktop"),
    ]
