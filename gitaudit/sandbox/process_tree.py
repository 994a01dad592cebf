"""Finds and ends every process that a command started, wherever it has moved to.

Ending a process group is not enough: agents start shell commands in groups and sessions of their
own. So each command carries a mark in its environment, which its descendants inherit. On Linux the
loop also adopts orphans, which catches those that clear their environment.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

GRACE = 2.0
"""Seconds that a process has to obey one signal before it gets a harder one."""
_PR_SET_CHILD_SUBREAPER = 36
_PID_REUSE_SECONDS = 2.0
_libc = ctypes.CDLL(None)
_watched_runs: list[str] = []


class Family:
    """The processes of one command. Make it before the command starts."""

    def __init__(self) -> None:
        self.leader = 0
        self._mark = _mark(os.urandom(8).hex())
        self.marks = {self._mark: "1", **run_marks()}
        self._born = time.monotonic()
        self._older = set(psutil.pids())

    def members(self) -> list[psutil.Process]:
        """Those that are alive. Adopted ones that have died are reaped on the way."""
        pids = set(psutil.pids())
        # Passing over older pids keeps a quick command cheap; in time a pid can come round again.
        if time.monotonic() - self._born < _PID_REUSE_SECONDS:
            pids -= self._older
        return _select(pids, self._is_member)

    def hold_sandbox(self) -> None:
        """Pause bubblewrap, which would end all inside as soon as a launcher script has died."""
        for process in _select({self.leader}, _is_bwrap):
            process.suspend()

    def reap(self) -> None:
        """Do init's duty, so that a daemon which the command has killed does not seem alive."""
        _select(set(psutil.pids()) - self._older, self._is_member)

    def _is_member(self, process: psutil.Process) -> bool:
        pid, session = process.pid, os.getsid(process.pid)
        # The loop's own helpers, such as git, stay in its session.
        adopted = (
            pid != self.leader
            and pid not in self._older
            and session != os.getsid(0)
            and process.ppid() == os.getpid()
        )
        if process.status() == psutil.STATUS_ZOMBIE:
            return adopted and os.waitpid(pid, os.WNOHANG)[0] == 0
        return adopted or session == self.leader or self._mark in process.environ()


@contextmanager
def adopting_orphans() -> Iterator[None]:
    _set_subreaper(1)
    try:
        yield
    finally:
        _set_subreaper(0)


@contextmanager
def watchdog(run: str) -> Iterator[None]:
    """Mark commands as this run's, and end them at once if this process is killed."""
    # A shell waits for our end of the pipe to close; Python starts only if no line came first.
    waiter = subprocess.Popen(
        ["sh", "-c", 'read line || exec "$@"', "sh", sys.executable, "-EP", "-m", __name__, run],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    _watched_runs.append(run)
    try:
        yield
    finally:
        _watched_runs.remove(run)
        waiter.communicate(b"\n")


def run_marks() -> dict[str, str]:
    """The variables by which `end_strays` knows a process."""
    return dict.fromkeys(map(_mark, _watched_runs), "1")


def end_run_processes(run: str) -> None:
    """End whatever a crashed run left running. Call it before touching that run's work."""
    mark = _mark(run)

    def find() -> list[psutil.Process]:
        marked = _select(set(psutil.pids()), lambda process: mark in process.environ())
        found = set(marked)
        for process in marked:
            with suppress(psutil.Error):
                found.update(process.children(recursive=True))
        return _select(
            {process.pid for process in found} - {os.getpid()},
            lambda process: process.status() != psutil.STATUS_ZOMBIE,
        )

    end_all(find, signal.SIGTERM)


def end_all(
    find: Callable[[], list[psutil.Process]],
    *polite: signal.Signals,
    pause: Callable[[float], object] = time.sleep,
) -> None:
    """Send each polite signal and then SIGKILL, until `find` finds none."""
    for number in (*polite, signal.SIGKILL):
        deadline, delay = time.monotonic() + GRACE, 0.0005
        told: set[psutil.Process] = set()
        while time.monotonic() < deadline:
            if not (alive := find()):
                return
            if number != signal.SIGKILL:
                # Bubblewrap would take all inside with it, before any could say what it cost.
                alive = _select({each.pid for each in alive}, lambda each: not _is_bwrap(each))
                if not alive:
                    break
            # Parents first, or a shell would go on to its next command.
            for process in sorted(set(alive) - told, key=lambda each: each.pid):
                with suppress(psutil.Error):
                    process.send_signal(number)
            told.update(alive)
            pause(delay := min(delay * 2, 0.05))


def _select(pids: set[int], wanted: Callable[[psutil.Process], bool]) -> list[psutil.Process]:
    found = []
    for pid in pids:
        with suppress(psutil.Error, OSError):  # gone meanwhile, or another user's
            if wanted(process := psutil.Process(pid)):
                found.append(process)
    return found


def _is_bwrap(process: psutil.Process) -> bool:
    return process.name() == "bwrap"


def _mark(name: str) -> str:
    # The name is in the variable's own, so that a loop inside a loop keeps both marks.
    return "GITAUDIT_MARK_" + "".join(filter(str.isalnum, name)).upper()


def _set_subreaper(on: int) -> None:
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (on, 0, 0, 0)))


if __name__ == "__main__":
    end_run_processes(sys.argv[1])
