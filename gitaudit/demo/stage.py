"""Where the demo plays: a folder with a home of its own, in which real commands are run."""

import os
import shlex
import site
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.util.errors import EXIT_BUG, GitauditError

_PASSED_ON = ("PATH", "TERM", "COLORTERM", "NO_COLOR", "COLUMNS", "LINES", "LANG", "LC_", "TZ")
_GIT_SETTINGS = (
    "user.name 'Demo User'",
    "user.email demo@example.com",
    "init.defaultBranch main",
    "maintenance.auto false",  # it would still be writing when the folder is removed
)

Narrator = Callable[[str, str], None]
"""Takes a kind (scene, words, command or output) and its text."""


class Stage:
    def __init__(self, folder: Path, narrate: Narrator) -> None:
        self.folder, self.narrate = folder, narrate
        home = folder / "home"
        home.mkdir()
        self._env = {name: text for name, text in os.environ.items() if name.startswith(_PASSED_ON)}
        self._env |= {
            "HOME": str(home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONUSERBASE": site.getuserbase(),  # `pip install --user` puts gitaudit there
        }
        for setting in _GIT_SETTINGS:
            self.git(".", f"config --global {setting}")

    @contextmanager
    def yesterday(self) -> Iterator[None]:
        """Date the commits that are made meanwhile a day back."""
        now, date = self._env, f"@{int(time.time()) - 86_400} +0000"
        self._env = {**now, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        yield
        self._env = now

    def git(self, place: str, line: str, *, shown: bool = False, code: int = 0) -> None:
        if shown:
            self.narrate("command", f"git {line}")
        done = Repo(str(self.folder / place), self._env).attempt(*shlex.split(line))
        said = (done.stdout + done.stderr).decode(errors="replace")
        _expect(code, done.returncode, f"git {line}", said)
        if shown and said:
            self.narrate("output", said.rstrip())

    def gitaudit(self, place: str, line: str, *, quiet: bool = False, code: int = 0) -> None:
        """Unless `quiet`, the command draws on the viewer's terminal itself."""
        self.narrate("command", f"gitaudit {line}")
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "gitaudit", *shlex.split(line)],
            cwd=self.folder / place,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if quiet else None,
            stderr=subprocess.STDOUT if quiet else None,
            text=True,
        ) as command:
            try:
                said = command.communicate()[0] or ""
            except KeyboardInterrupt:  # let it end its own children before the folder goes
                command.terminate()
                command.communicate()
                raise
        _expect(code, command.returncode, f"gitaudit {line}", said)


def _expect(wanted: int, got: int, line: str, said: str) -> None:
    if got != wanted:
        raise GitauditError(
            f"the demo expected `{line}` to exit {wanted}, and it exited {got}\n{said}".rstrip(),
            "It needs git 2.39 or later and ssh-keygen. Run it with --keep to look into it.",
            EXIT_BUG,
        )
