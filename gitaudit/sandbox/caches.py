"""Gives the sandbox caches of its own, because the user's hold code that is run outside it."""

import hashlib
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.agents.adapter import expand
from gitaudit.sandbox.paths import make_folders
from gitaudit.util.files import write_atomic

_CARGO = "${CARGO_HOME:-~/.cargo}"
_GRADLE = "${GRADLE_USER_HOME:-~/.gradle}"
# Where each build tool keeps what it downloads, outside ~/.cache.
_TOOL_CACHES = {
    "bun": ["~/.bun/install/cache"],
    "cargo": [f"{_CARGO}/registry", f"{_CARGO}/git"],
    "dotnet": ["~/.nuget/packages"],
    "java": ["~/.m2/repository", "~/.m2/wrapper"],
    "npm": ["${npm_config_cache:-${NPM_CONFIG_CACHE:-~/.npm}}"],
    "yarn": ["~/.yarn/berry"],
}
_CACHE_VARIABLES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "GOCACHE", "GOMODCACHE", "PRE_COMMIT_HOME")
# The rest of ~/.cache is not shown: browsers, mail readers and logins use it too.
_BUILD_CACHES = (
    *("pip", "uv", "pypoetry", "pdm", "pipenv", "pre-commit", "prek"),
    *("pnpm", "yarn", "node", "node-gyp", "deno", "prisma", "electron"),
    *("go-build", "golangci-lint", "ccache", "sccache", "zig", "composer", "coursier", "bazelisk"),
    *("huggingface/hub", "torch"),
)
# What the user installed in ~/.cache, and no build would fetch again by itself.
_INSTALLED = ("ms-playwright", "Cypress", "puppeteer", "selenium", "pypoetry/virtualenvs")
_WORK_TREE = "work-tree"


class Store(NamedTuple):
    """The folder that keeps one work tree's caches, and its copies of settings files."""

    folder: str

    def cache(self, path: str, part: str = "own") -> str | None:
        """Return the folder that gets what is written to `path`, or None if none can be made."""
        folder = os.path.join(self.folder, _name(path), part)
        return folder if os.path.isdir(folder) or make_folders([folder]) else None

    def keep(self, path: str, data: bytes) -> str | None:
        """Return a file that holds `data` in place of `path`, or None if none can be written."""
        file = Path(self.folder, _name(path))
        try:
            if not file.exists() or file.read_bytes() != data:
                write_atomic(file, data, 0o600)
        except OSError:
            return None
        return str(file)


def open_store(root: str) -> Store:
    """Return the store of one work tree, and remove those of work trees that are gone."""
    store = expand("${XDG_STATE_HOME:-~/.local/state}/gitaudit/caches") / _name(root)
    make_folders([store])
    with suppress(OSError):
        (store / _WORK_TREE).symlink_to(root)
    for other in store.parent.glob("*"):
        if (other / _WORK_TREE).is_symlink() and not os.path.exists(other / _WORK_TREE):
            # Unlike rmtree, this copes with the read-only folders that Go and overlayfs leave.
            with suppress(OSError), tempfile.TemporaryDirectory(dir=store.parent) as rubbish:
                other.rename(Path(rubbish, other.name))
    return Store(os.path.realpath(store))


def user_cache() -> Path:
    return expand("${XDG_CACHE_HOME:-~/.cache}")


def pnpm_store() -> Path:
    data = "~/Library" if sys.platform == "darwin" else "~/.local/share"
    return expand(f"${{PNPM_HOME:-${{XDG_DATA_HOME:-{data}}}/pnpm}}/store")


def cache_folders() -> list[Path]:
    """Return the folders that builds write all over, and that also hold what is not theirs."""
    folders = [user_cache()]
    if sys.platform == "darwin":
        folders.append(expand("~/Library/Caches"))
    if shutil.which("java"):
        folders.append(expand(_GRADLE))
    return folders


def build_caches() -> list[Path]:
    """Return the caches of the build tools that are installed."""
    paths = [path for tool, paths in _TOOL_CACHES.items() if shutil.which(tool) for path in paths]
    if shutil.which("pnpm"):
        paths.append(str(pnpm_store()))
    if shutil.which("go"):
        paths.append((os.environ.get("GOPATH") or "~/go").partition(os.pathsep)[0] + "/pkg")
    paths += [os.environ.get(name, "") for name in _CACHE_VARIABLES]
    inner = [user_cache() / name for name in _BUILD_CACHES]
    inner += [expand(f"{_GRADLE}/{name}") for name in ("caches", "wrapper")]
    # One that the user has never filled is simply a new folder in one of the sandbox's own.
    filled = filter(os.path.isdir, inner)
    return [*(path for path in map(expand, paths) if path.is_absolute()), *filled]


def installed_in_caches() -> list[Path]:
    """Return the browsers and environments that were installed in a cache."""
    paths = (folder / name for folder in cache_folders() for name in _INSTALLED)
    return [path for path in paths if os.path.isdir(path)]


def _name(path: str) -> str:
    return (
        f"{os.path.basename(path).lstrip('.')}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    )
