"""Detects what a fresh checkout of a project needs: its `setup` commands and files to `copy`."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Collection
from contextlib import suppress
from glob import escape
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.git.worktree import tracked_files

# For each folder of installed packages: the command for each lock file. The first that exists wins.
_INSTALLERS = {
    "node_modules": {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "bun.lock": "bun install --frozen-lockfile",
        "bun.lockb": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci",
        "npm-shrinkwrap.json": "npm ci",
    },
    ".venv": {
        "uv.lock": "uv sync --frozen",
        "poetry.lock": "poetry install",
        "pdm.lock": "pdm sync",
        "Pipfile.lock": "pipenv sync --dev",
    },
    "vendor/bundle": {"Gemfile.lock": "bundle install"},
    "vendor": {"composer.lock": "composer install"},
    "deps": {"mix.lock": "mix deps.get"},
}
_TEST_EXTRAS = ("dev", "test", "tests", "testing", "lint")
_REQUIREMENTS = re.compile(r"(?:(?:dev|test)[-_])?requirements(?:[-_.](?:dev|tests?))?\.txt")
# Not `.env.production` or the like: no check should need those.
_ENV_FILE = re.compile(r"\.env(\.(dev|development|test|testing))?(\.local)?")


def detect_setup(repo: Repo) -> list[str]:
    """Return the commands that install the project's packages.

    A project in a folder counts only if its packages are installed here: it may be an example.
    """
    root = Path(repo.root)
    tracked = set(tracked_files(repo))
    commands = []
    for installed, by_lock in _INSTALLERS.items():
        locks = (path for path in tracked if posixpath.basename(path) in by_lock)
        folders = {posixpath.dirname(path) for path in locks}
        for folder in sorted(folders):
            if folder and not (root / folder / installed).is_dir():
                continue
            lock = next(name for name in by_lock if posixpath.join(folder, name) in tracked)
            command = _adjusted(by_lock[lock], root / folder)
            commands.append(f"cd {shlex.quote(f'./{folder}')} && {command}" if folder else command)
    return [*commands, *_without_lock_file(root, tracked)]


def detect_copy(repo: Repo) -> list[str]:
    """Return the ignored `.env` files, as globs."""
    ignored = read_status(repo).ignored
    found = (path for path in ignored if _ENV_FILE.fullmatch(posixpath.basename(path)))
    return [
        escape(path) for path in found if path.isprintable() and Path(repo.root, path).is_file()
    ]


def _adjusted(command: str, folder: Path) -> str:
    if command.startswith("yarn") and (folder / ".yarnrc.yml").exists():  # Yarn 2 or later
        return "yarn install --immutable"
    if command.startswith("uv"):
        return " ".join([command, *(f"--extra {extra}" for extra in _test_extras(folder))])
    return command


def _test_extras(folder: Path) -> list[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))["project"]
        return [extra for extra in _TEST_EXTRAS if extra in project["optional-dependencies"]]
    return []


def _without_lock_file(root: Path, tracked: Collection[str]) -> list[str]:
    """Return commands for packages that are installed here, though no lock file lists them."""

    def is_unlocked(installed: str) -> bool:
        is_locked = any(lock in tracked for lock in _INSTALLERS[installed])
        return (root / installed).is_dir() and not is_locked

    commands = []
    if is_unlocked("node_modules") and "package.json" in tracked:
        commands.append("npm install --no-package-lock")
    wanted = [f"-r {path}" for path in sorted(filter(_REQUIREMENTS.fullmatch, tracked))]
    if not wanted and "pyproject.toml" in tracked:
        extras = ",".join(_test_extras(root))
        wanted = [f"-e '.[{extras}]'" if extras else "-e ."]
    if is_unlocked(".venv") and wanted:
        commands += ["python3 -m venv .venv", f".venv/bin/pip install {' '.join(wanted)}"]
    return commands
