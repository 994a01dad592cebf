"""Runs the demo's real commands, in a folder that has its own home directory."""

import os
import shlex
import site
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from gitaudit.git.repo import Repo
from gitaudit.util.errors import EXIT_BUG, GitauditError

_INHERITED = ("PATH", "TERM", "COLORTERM", "NO_COLOR", "COLUMNS", "LINES", "LANG", "LC_", "TZ")
_GIT_SETTINGS = (
    "user.name 'Demo User'",
    "user.email demo@example.com",
    "init.defaultBranch main",
    "maintenance.auto false",  # it would still be writing when the folder is removed
)

LineKind = Literal["scene", "comment", "command", "output"]
Narrator = Callable[[LineKind, str], None]


class Session:
    def __init__(self, folder: Path, narrate: Narrator) -> None:
        self.folder = folder
        self.narrate = narrate
        home = folder / "home"
        home.mkdir()
        self._env = {name: text for name, text in os.environ.items() if name.startswith(_INHERITED)}
        self._env |= {
            "HOME": str(home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONUSERBASE": site.getuserbase(),  # `pip install --user` puts gitaudit there
        }
        for setting in _GIT_SETTINGS:
            self.git(".", f"config --global {setting}")

    @contextmanager
    def yesterday(self) -> Iterator[None]:
        """Backdate by one day the commits made inside this block."""
        original = self._env
        date = f"@{int(time.time()) - 86_400} +0000"
        self._env = {**original, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        yield
        self._env = original

    def git(self, folder: str, line: str, *, shown: bool = False, code: int = 0) -> None:
        """Run git in a subfolder as a user would, and expect the exit code `code`."""
        if shown:
            self.narrate("command", f"git {line}")
        done = Repo(str(self.folder / folder), self._env).attempt(*shlex.split(line))
        output = (done.stdout + done.stderr).decode(errors="replace")
        _expect(code, done.returncode, f"git {line}", output)
        if shown and output:
            self.narrate("output", output.rstrip())

    def gitaudit(self, folder: str, line: str, *, quiet: bool = False, code: int = 0) -> None:
        """Run gitaudit in a subfolder. Unless `quiet`, it prints straight to the terminal."""
        self.narrate("command", f"gitaudit {line}")
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "gitaudit", *shlex.split(line)],
            cwd=self.folder / folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if quiet else None,
            stderr=subprocess.STDOUT if quiet else None,
            text=True,
        ) as command:
            try:
                output = command.communicate()[0] or ""
            except KeyboardInterrupt:  # let it end its own children before the folder goes
                command.terminate()
                command.communicate()
                raise
        _expect(code, command.returncode, f"gitaudit {line}", output)


def _expect(wanted: int, got: int, line: str, output: str) -> None:
    if got != wanted:
        raise GitauditError(
            f"the demo expected `{line}` to exit {wanted}, and it exited {got}\n{output}".rstrip(),
            "It needs git 2.39 or later and ssh-keygen. Run it with --keep to look into it.",
            EXIT_BUG,
        )
