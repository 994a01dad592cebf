"""Gives the sandbox caches of its own, because the user's hold code that is run outside it."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Where a build tool keeps what it downloads, outside ~/.cache.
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
# What is in ~/.cache because the user installed it, and no build would fetch again by itself.
_INSTALLED = ("ms-playwright", "Cypress", "puppeteer", "pypoetry/virtualenvs")
_WORK_TREE = "work-tree"


class Caches(NamedTuple):
    store: str
    """Holds all that the commands of one work tree wrote to their caches."""
    layered: bool = True
    """Whether they see the user's files underneath, which takes bubblewrap 0.11 and overlayfs."""

    def mounts(self, folders: list[str]) -> dict[str, list[str]]:
        """Bubblewrap's options for each path, such that no write reaches these folders."""
        mounts = {}
        for folder in folders:
            own, work = (os.path.join(self.store, _name(folder), part) for part in ("own", "work"))
            make_folder(own)
            if not os.path.isdir(own):  # the home is read-only
                mounts[folder] = ["--tmpfs", folder]
            elif self.layered and any(Path(folder).glob("*")):  # an overlay costs milliseconds
                make_folder(work)
                mounts[folder] = ["--overlay-src", folder, "--overlay", own, work, folder]
            else:
                mounts[folder] = ["--bind", own, folder]
        for name in () if self.layered else _INSTALLED:
            if os.path.isdir(path := os.path.join(os.path.realpath(user_cache()), name)):
                mounts[path] = ["--ro-bind", path, path]
        return mounts


def open_caches(root: str) -> Caches:
    """Those of one work tree. It also removes those of work trees that are gone."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    store = Path(state, "gitaudit", "caches", _name(root))
    make_folder(store)
    with suppress(OSError):
        (store / _WORK_TREE).symlink_to(root)
    for other in store.parent.glob("*"):
        if (other / _WORK_TREE).is_symlink() and not os.path.exists(other / _WORK_TREE):
            # Unlike rmtree, this copes with the read-only folders that Go and overlayfs leave.
            with suppress(OSError), tempfile.TemporaryDirectory(dir=store.parent) as rubbish:
                other.rename(Path(rubbish, other.name))
    return Caches(str(store))


def user_cache() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def build_caches() -> list[str]:
    """The user's cache, and those of the build tools that are installed."""
    tools = (paths for tool, paths in _TOOL_CACHES.items() if shutil.which(tool))
    return [user_cache(), *(os.path.expanduser(path) for paths in tools for path in paths)]


def make_folder(path: str | os.PathLike[str]) -> None:
    with suppress(OSError):  # then whatever wants it says so
        os.makedirs(path, 0o700, exist_ok=True)


def _name(path: str) -> str:
    return f"{Path(path).name.lstrip('.')}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
