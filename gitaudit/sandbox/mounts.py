"""What bubblewrap lets a command write, and what it hides. All else is read-only."""

import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import gitaudit
from gitaudit.git.exec_paths import exec_paths
from gitaudit.git.repo import Repo
from gitaudit.sandbox.caches import Caches, build_caches, make_folder, open_caches
from gitaudit.sandbox.search_paths import own_python, programs_outside
from gitaudit.signing.signer import private_paths

AnyPath = str | os.PathLike[str]


class Mounts(NamedTuple):
    root: str
    writable: tuple[str, ...]
    read_only: tuple[str, ...]
    private: tuple[str, ...]
    """Folders that can be written, though only `caches` gets what is written."""
    caches: Caches
    keys: tuple[str, ...]
    chosen: tuple[str, ...]
    """The paths that the user named. A socket among them is not hidden; a key always is."""

    def arguments(
        self,
        writable: Iterable[AnyPath],
        read_only: Iterable[AnyPath],
        private: Iterable[AnyPath],
    ) -> list[str]:
        """Bubblewrap's options, with these paths too. Where two nest, the inner one wins."""
        # Looked for afresh, because a key or a socket may have appeared since the run began.
        keys = _real([*self.keys, *private_paths()])
        hidden = [*keys, *(path for path in _real(_service_sockets()) if path not in self.chosen)]
        mounts = self.caches.mounts([*self.private, *_folders(private)])
        for path in [*self.writable, *_folders(writable)]:
            mounts[path] = ["--dev-bind" if path.startswith("/dev/") else "--bind", path, path]
        # An agent's setting may be a link that it made, to what it should not see.
        settings = (path for path in _real(read_only) if not _within(path, hidden))
        for path in [*self.read_only, *settings]:
            mounts[path] = ["--ro-bind", path, path]
        mounts = {path: words for path, words in mounts.items() if not _within(path, keys)}
        for path in hidden:
            mounts[path] = (
                ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
            )
        present = sorted(filter(os.path.exists, mounts))
        return [word for path in present for word in mounts[path]] + ["--chdir", self.root]


def mounts_for(repo: Repo, configured: Iterable[str]) -> Mounts:
    """`configured` paths are from the root of the work tree."""
    root, caches = repo.root, _folders(build_caches())
    scratch = _real(["/tmp", tempfile.gettempdir()])
    named = (os.path.normpath(os.path.join(root, path)) for path in configured)
    # A link in the work tree may be an earlier agent's, and lead anywhere.
    unlinked = (path for path in named if not _within(path, [root]) or _real([path]) == [path])
    chosen = _real([root, *unlinked])
    # In a linked work tree, `.git` is a file that says where git's directory is.
    git = _real([repo.common_dir, repo.git_dir, os.path.join(root, ".git")])
    own = _real([root, *git, os.path.expanduser("~"), sys.prefix, *gitaudit.__path__])
    top_folders = _top_folders(own, [*scratch, *caches]).difference(chosen)
    # What is run outside the sandbox, by the loop or by the user's next git command.
    run_outside = _real([*own_python(), *exec_paths(repo), *programs_outside(root)])
    trusted = set(run_outside).difference(chosen, scratch)
    closed = [*git, *top_folders]
    exposed = [path for path in trusted if _is_open(path, [*scratch, *caches, *chosen], closed)]
    # A mount point cannot be renamed, so nothing can take the place of what lies below one.
    parents = {str(parent) for path in exposed for parent in Path(path).parents}
    pinned = [path for path in parents if _is_open(path, [*scratch, *chosen], [*closed, *exposed])]
    return Mounts(
        root,
        writable=(*scratch, *chosen, *pinned),
        read_only=(*closed, *exposed),
        private=tuple(caches),
        caches=open_caches(root),
        keys=tuple(private_paths(repo)),
        chosen=tuple(chosen),
    )


def _within(path: str, folders: Iterable[str]) -> str:
    """The innermost of `folders` that is or holds `path`, if any."""
    holding = (folder for folder in folders if f"{path}/".startswith(f"{folder}/"))
    return max(holding, key=len, default="")


def _is_open(path: str, opened: list[str], closed: list[str]) -> bool:
    return len(_within(path, opened)) > len(_within(path, closed))


def _top_folders(paths: list[str], scratch: list[str]) -> set[str]:
    """The top-most folders in a scratch folder that hold any of `paths`.

    Were they writable, a home there could be edited, and a repository renamed and replaced.
    """
    return {
        os.path.join(folder, Path(path).relative_to(folder).parts[0])
        for path in paths
        for folder in scratch
        if path.startswith(folder + "/")
    }


def _service_sockets() -> list[str]:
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


def _folders(paths: Iterable[AnyPath]) -> list[str]:
    """Made if missing, which could not be done from inside."""
    for path in (paths := list(paths)):
        make_folder(path)
    return _real(paths)
