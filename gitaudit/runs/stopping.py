"""How a run is asked to end: by `gitaudit stop`, Ctrl-C or a signal."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.runs.folders import run_folder
from gitaudit.runs.lock import LiveLoop, git_dirs_of, live_loop

# The files in a run's folder that ask it to stop: after this iteration, or at once.
_STOP_FILE = "stop"
_STOP_NOW_FILE = "stop-now"
_POLL_SECONDS = 0.1


class Interrupts:
    """Tracks requests to stop a run.

    A signal only sets a flag, so the loop stops between two steps and never inside one.
    """

    def __init__(self, folder: str) -> None:
        self.signal: str | None = None
        self._folder = folder

    @contextmanager
    def catching(self) -> Iterator[None]:
        def note(number: int, _: object) -> None:
            self.signal = "Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name

        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as `nohup` sets it
            numbers.append(signal.SIGHUP)
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def now(self) -> bool:
        """Return whether the run must stop at once."""
        return bool(self.signal) or os.path.exists(os.path.join(self._folder, _STOP_NOW_FILE))

    def soon(self) -> bool:
        """Return whether the run must stop, at the latest after this iteration."""
        return self.now() or os.path.exists(os.path.join(self._folder, _STOP_FILE))

    @property
    def cause(self) -> str:
        return f"stopped by {self.signal or '`gitaudit stop`'}"

    def sleep_until(self, moment: float, unless: Callable[[], bool] = lambda: False) -> bool:
        """Sleep until `moment`. Return False if asked to stop first, or if `unless` comes true.

        This goes by the wall clock, which runs on while a laptop sleeps.
        """
        while not (self.soon() or unless()):
            if (left := moment - time.time()) <= 0:
                return True
            time.sleep(min(left, _POLL_SECONDS))
        return False


def ask_to_stop(loop: LiveLoop, *, now: bool) -> None:
    Path(run_folder(loop.common_dir, loop.run), _STOP_NOW_FILE if now else _STOP_FILE).touch()


def loops_by_git_dir(repo: Repo) -> dict[str, LiveLoop]:
    """Return the live loop of each of the repository's work trees, keyed by its git directory."""
    git_dirs = git_dirs_of(repo.common_dir)
    return {git_dir: loop for git_dir in git_dirs if (loop := live_loop(git_dir))}


def current_loops(repo: Repo) -> dict[str, LiveLoop]:
    """Return this work tree's live loop, or else all in the repository, by git directory."""
    loops = loops_by_git_dir(repo)
    return {repo.git_dir: loops[repo.git_dir]} if repo.git_dir in loops else loops
