"""What bubblewrap lets a command write, and what it hides. All else is read-only."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import gitaudit
from gitaudit.git.repo import Repo
from gitaudit.trust.signer import private_paths

AnyPath = str | os.PathLike[str]

# Where a build tool keeps what it downloads, outside ~/.cache. Never a folder that is on PATH.
_TOOL_CACHES = {
    "bun": ["~/.bun/install/cache"],
    "cargo": ["~/.cargo/registry", "~/.cargo/git"],
    "dotnet": ["~/.nuget/packages"],
    "go": ["~/go/pkg"],
    "java": ["~/.m2/repository", "~/.gradle/caches", "~/.gradle/wrapper", "~/.gradle/native"],
    "npm": ["~/.npm"],
    "pnpm": ["~/.local/share/pnpm/store"],
    "yarn": ["~/.yarn/berry"],
}


class Mounts(NamedTuple):
    root: str
    writable: tuple[str, ...]
    read_only: tuple[str, ...]
    keys: tuple[str, ...]
    chosen: tuple[str, ...]
    """The paths that the user named. A socket among them is not hidden; a key always is."""

    def arguments(
        self, also_writable: Iterable[AnyPath], also_read_only: Iterable[AnyPath]
    ) -> list[str]:
        """Bubblewrap's options. Where two paths nest, the inner one wins."""
        # What is in the cache is writable already, and may be a symlink that a command put there.
        extra = [path for path in also_writable if not Path(path).is_relative_to(user_cache())]
        for path in extra:
            if not os.path.splitext(path)[1]:  # a folder, which could not be made from inside
                _make_folder(path)
        mounts = {}
        for path in _real([*self.writable, *extra]):
            mounts[path] = ["--dev-bind" if path.startswith("/dev/") else "--bind", path, path]
        for path in _real([*self.read_only, *also_read_only]):
            mounts[path] = ["--ro-bind", path, path]
        # Looked for afresh, because a key or a socket may have appeared since the run began.
        sockets = [path for path in _real(_ways_out()) if path not in self.chosen]
        for path in _real([*self.keys, *private_paths(), *sockets]):
            mounts[path] = (
                ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
            )
        return [word for path in sorted(mounts) for word in mounts[path]] + ["--chdir", self.root]


def mounts_for(repo: Repo, configured: Iterable[str]) -> Mounts:
    """`configured` paths are from the root of the work tree."""
    root, cache = repo.root, user_cache()
    caches = [cache] + [
        os.path.expanduser(path)
        for tool, paths in _TOOL_CACHES.items()
        if shutil.which(tool)
        for path in paths
    ]
    for path in caches:
        _make_folder(path)
    scratch = _real(["/tmp", tempfile.gettempdir()])
    chosen = _real([root, *(os.path.join(root, path) for path in configured)])
    # In a linked work tree, `.git` is a file that says where git's directory is.
    git = [repo.common_dir, repo.git_dir, os.path.join(root, ".git")]
    # What the user's own commits will run, outside the sandbox.
    hooks = [os.path.join(cache, "pre-commit")]
    trusted = _real([root, *git, os.path.expanduser("~"), sys.prefix, *gitaudit.__path__])
    holders = _holders(trusted, scratch) | _holders(_real([root, *git]), _real(caches))
    return Mounts(
        root,
        writable=(*scratch, *caches, *chosen),
        read_only=(*git, *hooks, *holders.difference(chosen)),
        keys=tuple(private_paths(repo)),
        chosen=tuple(chosen),
    )


def user_cache() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def _holders(paths: list[str], scratch: list[str]) -> set[str]:
    """The top-most folders in a scratch folder that hold any of `paths`.

    Were they writable, a home there could be edited, and a repository renamed and replaced.
    """
    return {
        os.path.join(folder, Path(path).relative_to(folder).parts[0])
        for path in paths
        for folder in scratch
        if path.startswith(folder + "/")
    }


def _ways_out() -> list[str]:
    """Sockets through which a command could sign, or have something run outside."""
    user, named = os.getuid(), os.environ.get
    return [
        named("XDG_RUNTIME_DIR", ""),
        named("DOCKER_HOST", "").partition("unix://")[2],
        named("TMUX", "").partition(",")[0],
        f"/run/user/{user}",  # gpg-agent, the keyring, and the session bus
        f"/tmp/tmux-{user}",
        *map(str, Path("/tmp").glob("ssh-*")),
        *("/run/dbus", "/run/systemd/private", "/run/screen"),
        *("/run/docker.sock", "/run/containerd", "/run/podman"),
        os.path.expanduser("~/.docker/desktop"),
    ]


def _real(paths: Iterable[AnyPath]) -> list[str]:
    """Those that exist, with symlinks followed: bubblewrap cannot mount on one."""
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def _make_folder(path: AnyPath) -> None:
    with suppress(OSError):  # then it is left out, and the tool that wants it says so
        os.makedirs(path, 0o700, exist_ok=True)
