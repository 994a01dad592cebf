"""Gives an agent its own state and login, but not the settings that the user's sessions obey."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from gitaudit.agents.adapter import Adapter, expand
from gitaudit.agents.login import read_text
from gitaudit.agents.registry import NAMES, PLAIN, adapter
from gitaudit.sandbox.mounts import Access
from gitaudit.sandbox.paths import make_folders
from gitaudit.sandbox.toolchains import is_script
from gitaudit.sandbox.variables import PROXIES, matching
from gitaudit.util.files import move_aside

_COMMAND_SETTING = re.compile(
    r'(?:command|bash|Helper|Refresh|Export)"?\s*[:=]\s*"((?:\\.|[^"\\])*)'
)
_SHARED_SKILLS = "~/.agents"
_MACOS_KEYCHAINS = "~/Library/Keychains"


def adapter_in_use(chosen: Adapter, command: str | None) -> Adapter:
    """Return `chosen`, or for a plain command that starts a known agent, that agent's adapter."""
    if chosen.name != PLAIN:
        return chosen
    words = re.findall(r"[^\s;&|()'\"]+", command or "")
    # After an option, as in `--model claude`, it is no program.
    programs = {
        os.path.basename(word)
        for before, word in pairwise(["", *words])
        if not before.startswith("-")
    }
    return next((each for each in map(adapter, NAMES) if each.program in programs), chosen)


def login_variables(agent: Adapter, model: str | None) -> tuple[str, ...]:
    """Return the names and patterns of the secret variables that the agent gets."""
    return (*agent.login(model).variables, *PROXIES)


class AgentAccess:
    """What one start of an agent gets in the sandbox.

    Its settings lie in a folder that it must be able to write, to renew its login. The sandbox
    makes those that exist read-only. No mount can hold a symlink or a name that is not in use,
    so `restore_settings` puts those back afterwards.
    """

    def __init__(self, agent: Adapter, model: str | None) -> None:
        make_folders(agent.cache_paths())  # or one that the sandbox made would look new
        named = agent.settings_paths()
        self._folders = {path.parent for path in named}
        settings = list(dict.fromkeys([*named, *self._scripts()]))
        self._links = {
            path: _link_target(path) for path in settings if path.is_symlink() or not path.exists()
        }
        login = agent.login(model)
        writable = [path for path in map(expand, login.writable) if path.exists()]
        readable = [*_files_named_by(login.variables), *_linked_from(named)]
        if agent.name != PLAIN:
            readable.append(expand(_SHARED_SKILLS))
        if agent.name != PLAIN and sys.platform == "darwin":
            writable.append(expand(_MACOS_KEYCHAINS))
        self.access = Access(
            readable=readable,
            writable=[*agent.state_paths(), *writable],
            read_only=[*settings, *map(expand, login.readable)],
            caches=agent.cache_paths(),
            variables=login_variables(agent, model),
            hosts=login.hosts,
            commands=_commands_in(named),
        )

    def restore_settings(self, aside: str) -> list[str]:
        """Move the settings that are new to the folder `aside`, and return their paths."""
        # The next start would show the target of a new link, wherever it leads.
        new_links = {path: None for path in self._scripts() if path.is_symlink()}
        moved = []
        for path, target in (new_links | self._links).items():
            if target and _link_target(path) == target:
                continue
            with suppress(OSError):  # agents make some of these folders at every start
                path.rmdir()
            if os.path.lexists(path):
                move_aside(path, Path(aside, path.name))
                moved.append(str(path))
            if target:
                path.symlink_to(target)
        return moved

    def _scripts(self) -> list[Path]:
        """Return the scripts beside the settings, such as a status line or a hook."""
        return [path for folder in self._folders for path in folder.glob("*") if is_script(path)]


def _files_named_by(variables: tuple[str, ...]) -> list[Path]:
    paths = (Path(os.environ[name]) for name in matching(os.environ, variables))
    return [path for path in paths if path.is_absolute() and os.path.isfile(path)]


def _commands_in(settings: list[Path]) -> list[str]:
    """Return the user's hooks and login helpers. A hook that is missing would guard nothing."""
    found = (_COMMAND_SETTING.findall(read_text(file)) for file in settings)
    return [command.replace('\\"', '"') for commands in found for command in commands]


def _linked_from(settings: list[Path]) -> Iterator[Path]:
    """Yield the symlinks in folders of settings, such as a skill that is kept with dotfiles."""
    for folder in settings:
        yield from (path for path in folder.glob("*") if path.is_symlink())


def _link_target(path: Path) -> str | None:
    return os.readlink(path) if path.is_symlink() else None
