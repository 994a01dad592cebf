"""The interface of an adapter: how to start an agent CLI, and how to read its output."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from gitaudit.agents.events import Event, Outcome
from gitaudit.agents.fields import MAX_LINE
from gitaudit.agents.login import Login
from gitaudit.record import Cost

MAX_MESSAGE = 256 * 1024
"""Of a longer final message, the end is kept: the signal is there."""
_LONG_LINE_PREVIEW = 2000

# What a confined agent may run besides the checks. File tools cannot delete or rename; git's
# commands for that take only tracked files, which can be brought back.
_EVERYDAY_COMMANDS = ("git status", "git diff", "git rm", "git mv", "ls", "pwd")
# One command of a pipeline or list.
_COMMAND_PART = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|>&|[^;&|\n])+"""
# A command as far as its test runner. What follows says which tests, and may be replaced.
_TEST_RUNNER = (
    r"(?:[^'\"]*?[ /])??(?:pytest|unittest|jest|vitest(?: run)?|mocha|rspec|phpunit|ctest"
    r"|nextest run|(?:go|cargo|deno|bun|dotnet|mix|swift|playwright|npm|pnpm|yarn) test"
    r"|node --test)(?= )"
)


class Launch(NamedTuple):
    """The options for one start of an agent."""

    root: Path
    scratch: Path
    """A folder for this start alone, which the agent can write."""
    bypass: bool = False
    """Skip the agent's permission checks: only in a sandbox, or with --unconfined."""
    model: str | None = None
    budget: float | None = None
    """Dollars left, for an agent that can stop itself."""
    checks: tuple[str, ...] = ()
    other_commands: tuple[str, ...] = ()
    """What else the project's work needs: its generators and `setup`."""
    writable: tuple[Path, ...] = ()
    """Folders besides `root` that a confined agent may write."""
    cache: Path | None = None
    """A lasting folder for build caches, where the agent's own sandbox closes the user's."""

    def allowed_commands(self) -> list[str]:
        """Return the commands that a confined agent may run.

        Agents judge each part of `a && b` by itself, so the parts are listed too. So is a
        check's test runner, so that the agent can run one test.
        """
        others = self.other_commands
        parts = _parts_of(self.checks)
        runners = (found[0] for part in parts if (found := re.match(_TEST_RUNNER, part)))
        commands = (*self.checks, *parts, *runners, *others, *_parts_of(others))
        stripped = (command.strip() for command in (*commands, *_EVERYDAY_COMMANDS))
        return list(dict.fromkeys(filter(None, stripped)))


def _parts_of(commands: Iterable[str]) -> list[str]:
    return [part for command in commands for part in re.findall(_COMMAND_PART, command)]


class Command(NamedTuple):
    """An agent's command line and extra environment. The prompt goes to its stdin."""

    argv: list[str]
    env: Mapping[str, str] = {}


class Reader(ABC):
    """Turns an agent's stdout into events and an outcome, in bounded memory.

    Feed it the stream in pieces of any size, then call `drain` and `finish`.
    """

    def __init__(self, launch: Launch | None = None) -> None:
        self.launch = launch
        self.ended = False
        """The agent has printed its closing event, and should now exit."""
        self.is_waiting = False
        """It has ended its turn only until its own background command wakes it."""
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> list[Event]:
        """Return the events in the lines that `data` completes."""
        head, newline, rest = data.partition(b"\n")
        events = self._buffer(head)
        if newline:
            whole, newline, tail = rest.rpartition(b"\n")
            first = b"" if self._skipping else bytes(self._partial) + b"\n"
            self._partial.clear()
            self._skipping = False
            events += self._read_lines(first + whole + newline)
            events += self._buffer(tail)
        return events

    def drain(self) -> list[Event]:
        """Return the events still buffered, such as that of a last line with no newline."""
        return self.feed(b"\n") if self._partial else []

    def feed_stderr(self, data: bytes) -> list[Event]:
        """Return the events that only the agent's stderr holds, such as a retry."""
        return []

    def poll(self) -> list[Event]:
        """Return the new events that only the agent's own logs hold, such as a subagent's."""
        return []

    def cost_so_far(self) -> Cost | None:
        """Return what the agent has spent, as far as its stream and the last `poll` show."""
        return None

    @property
    def is_finishing(self) -> bool:
        """Whether the agent has given its last answer, so that stopping it would save nothing."""
        return self.ended and not self.is_waiting

    def _buffer(self, piece: bytes) -> list[Event]:
        """Add to the unfinished line. Once that is too long, report it and skip the rest."""
        if self._skipping:
            return []
        self._partial += piece
        if len(self._partial) <= MAX_LINE:
            return []
        start = self._partial[:_LONG_LINE_PREVIEW].decode(errors="replace")
        self._partial.clear()
        self._skipping = True
        return [Event("output", f"{start}… (a line over 8 MB: the rest is in the raw stream)")]

    @abstractmethod
    def _read_lines(self, lines: bytes) -> list[Event]: ...

    @abstractmethod
    def finish(self, exit_code: int | None, stderr: str = "") -> Outcome:
        """Return the outcome of the whole stream.

        `exit_code` is None if gitaudit ended the agent, or does not know how it ended.
        """


class Adapter(NamedTuple):
    """All that gitaudit knows about one agent CLI."""

    name: str
    program: str
    install: str
    """How to get the program."""
    command: Callable[[Launch], Command]
    reader: Callable[[Launch | None], Reader]
    state: tuple[str, ...] = ()
    """What it must be able to write, as `PATH` or `${VARIABLE:-DEFAULT}/PATH`."""
    settings: tuple[str, ...] = ()
    """The files in `state` that can name commands, which a later session would run unconfined."""
    caches: tuple[str, ...] = ()
    """Folders where it keeps code. What it writes there in a sandbox is seen only inside."""
    login: Callable[[str | None], Login] = lambda model: Login()
    """Returns what it needs to reach a model, as this user has set it up."""
    lists_commands: bool = True
    """Whether, when confined, it may run only the allowed commands."""
    reads_git_folder: bool = True
    """Whether its file tools can be let into a folder under `.git`."""
    model_to_price: Callable[[str | None], str | None] = lambda model: model
    """Given `--model`, returns the model whose price its cost may rest on, if that is known."""

    def state_paths(self) -> list[Path]:
        return [expand(path) for path in self.state]

    def settings_paths(self) -> list[Path]:
        return [expand(path) for path in self.settings]

    def cache_paths(self) -> list[Path]:
        return [expand(path) for path in self.caches]


def paths_in(folder: str, names: str) -> tuple[str, ...]:
    """Return the path in `folder` of each of the space-separated names."""
    return tuple(f"{folder}/{name}" for name in names.split())


def expand(path: str) -> Path:
    """Expand `~` and `${VARIABLE:-DEFAULT}` in a path. A default may use another variable."""
    for _ in range(path.count("${")):
        path = re.sub(r"\$\{(\w+):-([^{}]*)\}", lambda ref: os.environ.get(ref[1]) or ref[2], path)
    return Path(os.path.expanduser(path))


def option(flag: str, value: object) -> list[str]:
    """Return `[flag, value]`, or nothing if the value is None."""
    return [] if value is None else [flag, str(value)]


def repeated(flag: str, values: Iterable[object]) -> list[str]:
    """Return the flag once for each value."""
    return [word for value in values for word in option(flag, value)]
