"""What gitaudit needs to know about an agent program: how to start it and how to read it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gitaudit.agents.reader import Reader

# What a confined agent may run besides the checks. None takes an option that runs or writes.
_LOOKING = ("git status", "ls", "pwd")
# One command of a pipeline or list.
_PART = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|>&|[^;&|\n])+"""


class Launch(NamedTuple):
    """One start of an agent."""

    root: Path
    scratch: Path
    """A folder for this start alone, which the agent can write."""
    bypass: bool = False
    """Skip the agent's permission checks: only in a sandbox, or with --unconfined."""
    model: str | None = None
    budget: float | None = None
    """Dollars left, for an agent that can stop itself."""
    checks: tuple[str, ...] = ()
    writable: tuple[Path, ...] = ()
    """Folders besides `root` that a confined agent may write."""

    def allowed_commands(self) -> list[str]:
        """For a confined agent. Agents judge each part of `a && b` by itself."""
        parts = (part for check in self.checks for part in re.findall(_PART, check))
        return list(dict.fromkeys(filter(None, map(str.strip, (*self.checks, *parts, *_LOOKING)))))


class Command(NamedTuple):
    """The prompt goes to its stdin. `env` is added to the environment."""

    argv: list[str]
    env: Mapping[str, str] = {}


class Adapter(NamedTuple):
    name: str
    program: str
    install: str
    """How to get the program."""
    command: Callable[[Launch], Command]
    reader: Callable[[Launch | None], "Reader"]
    state: tuple[str, ...] = ()
    """What it must be able to write, as `PATH` or `${VARIABLE:-DEFAULT}/PATH`."""
    settings: tuple[str, ...] = ()
    """The files in `state` that can name commands, which a later session would run unconfined."""
    caches: tuple[str, ...] = ()
    """Folders where it keeps code. What it writes there in a sandbox is seen only inside."""

    def state_paths(self) -> list[Path]:
        return [expand(path) for path in self.state]

    def settings_paths(self) -> list[Path]:
        return [expand(path) for path in self.settings]

    def cache_paths(self) -> list[Path]:
        return [expand(path) for path in self.caches]


def inside(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


def expand(path: str) -> Path:
    chosen = re.sub(r"\$\{(\w+):-(.*?)\}", lambda use: os.environ.get(use[1]) or use[2], path)
    return Path(chosen).expanduser()


def option(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def repeated(flag: str, values: Iterable[object]) -> list[str]:
    return [word for value in values for word in option(flag, value)]
