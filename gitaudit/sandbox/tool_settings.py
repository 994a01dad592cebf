"""Knows where git and the package managers keep their settings, and their logins to registries."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gitaudit.agents.adapter import expand
from gitaudit.git import config
from gitaudit.git.repo import Repo

_CONFIG = "${XDG_CONFIG_HOME:-~/.config}"
_MACOS = "~/Library/Application Support"
_CARGO = "${CARGO_HOME:-~/.cargo}"
_PACKAGE_SETTINGS = (
    *("~/.npmrc", "${NPM_CONFIG_USERCONFIG:-~/.npmrc}", "~/.yarnrc", "~/.yarnrc.yml"),
    *(f"{_CONFIG}/pnpm/rc", f"{_CONFIG}/pnpm/config.yaml", "~/Library/Preferences/pnpm/rc"),
    "~/.bunfig.toml",
    *("${PIP_CONFIG_FILE:-~/.pip/pip.conf}", f"{_CONFIG}/pip/pip.conf", f"{_MACOS}/pip/pip.conf"),
    *(f"${{UV_CONFIG_FILE:-{_CONFIG}/uv/uv.toml}}", f"{_CONFIG}/uv/.python-version"),
    *(f"{_CONFIG}/pypoetry/config.toml", f"{_MACOS}/pypoetry/config.toml"),
    *("~/.condarc", "~/.mambarc", f"{_CONFIG}/mise/config.toml"),
    *(f"{_CARGO}/config.toml", f"{_CARGO}/config"),
    *(f"{_CONFIG}/go/env", f"{_MACOS}/go/env"),
    *("~/.m2/settings.xml", "~/.m2/toolchains.xml"),
    "${GRADLE_USER_HOME:-~/.gradle}/gradle.properties",
    *("~/.gemrc", "~/.bundle/config", "~/.nuget/NuGet/NuGet.Config"),
)
# Those that lie in a toolchain's own prefix, beside its `bin`.
_PREFIX_SETTINGS = ("etc/npmrc", "pip.conf", ".condarc", "conf/settings.xml")
_REGISTRY_LOGINS = (
    "${NETRC:-~/.netrc}",
    *(f"{_CARGO}/credentials.toml", f"{_CARGO}/credentials"),
    *(f"{_CONFIG}/pnpm/auth.ini", "~/Library/Preferences/pnpm/auth.ini"),
    *(f"{_CONFIG}/pypoetry/auth.toml", f"{_MACOS}/pypoetry/auth.toml"),
    "${XDG_DATA_HOME:-~/.local/share}/uv/credentials",
    "~/.m2/settings-security.xml",
    *(f"{_CONFIG}/composer/auth.json", "~/.composer/auth.json"),
)
_PROJECT_SETTINGS = (
    ".npmrc",
    "pnpm-workspace.yaml",
    ".yarnrc.yml",
    "bunfig.toml",
    ".mvn/settings.xml",
)
_NAMED_FILE = re.compile(
    r"""(?im)^\s*(?:excludesfile|attributesfile|sslcainfo|cainfo|cafile|cert)\s*=\s*["']?([^"'\r\n]+)"""
)
_VARIABLE = re.compile(r"\$\{(?:env\.)?(\w+)")


def git_settings(repo: Repo) -> list[str]:
    """Return git's config files: those that it reads here, and the submodules'."""
    origins = {setting.origin for setting in config.list_all(repo)}
    files = [origin.removeprefix("file:") for origin in origins if origin.startswith("file:")]
    # A linked work tree sees the others' files too.
    files += [f"{repo.common_dir}/config.worktree"]
    for folder, subfolders, names in os.walk(repo.common_dir):
        files += [f"{folder}/{name}" for name in ("config", "config.worktree") if name in names]
        if "HEAD" in names:
            subfolders[:] = {"modules", "worktrees"}.intersection(subfolders)
    return _files(os.path.join(repo.root, file) for file in files)


def package_settings(program_folders: Iterable[str]) -> list[str]:
    """Return the package managers' settings files, with those of the toolchains on PATH."""
    prefixes = [Path(folder).parent for folder in program_folders]
    beside = [prefix / name for prefix in prefixes for name in _PREFIX_SETTINGS]
    return _files([*map(expand, _PACKAGE_SETTINGS), *beside])


def registry_login_files() -> list[str]:
    """Return the files that hold nothing but logins to package registries."""
    return [str(path) for path in map(expand, _REGISTRY_LOGINS) if os.path.exists(path)]


def project_settings(root: str) -> list[str]:
    """Return the package managers' settings files in the work tree."""
    return _files(os.path.join(root, name) for name in _PROJECT_SETTINGS)


def files_named_in(settings: Iterable[str]) -> list[str]:
    """Return git's ignore and attributes files, and the certificate authorities that are named."""
    named = [os.path.expanduser(path.strip()) for path in _find_all(_NAMED_FILE, settings)]
    defaults = [expand(f"{_CONFIG}/git/{name}") for name in ("ignore", "attributes")]
    return _files([*filter(os.path.isabs, named), *defaults])


def variables_named_in(settings: Iterable[str]) -> set[str]:
    """Return the variables that these files refer to, as in `_authToken=${NPM_TOKEN}`."""
    return set(_find_all(_VARIABLE, settings))


def names_pnpm_store(settings: Iterable[str]) -> bool:
    """Return whether these files or the environment say where pnpm keeps its store."""
    pattern = re.compile(r"(?i)store[-_]?dir")
    return any(_find_all(pattern, settings)) or any(map(pattern.search, os.environ))


def _find_all(pattern: re.Pattern[str], files: Iterable[str]) -> Iterator[str]:
    for file in files:
        with suppress(OSError):
            yield from pattern.findall(os.fsdecode(Path(file).read_bytes()))


def _files(paths: Iterable[str | Path]) -> list[str]:
    return sorted({str(path) for path in paths if os.path.isfile(path)})
