"""Finds and ends every process that a command started, wherever it has moved to.

Ending a process group is not enough: agents start shell commands in groups and sessions of their
own. So each command carries a mark in its environment, which its descendants inherit. A process can
clear its environment, and macOS hides that of Apple's own programs, so descendants are also tracked
by their parents. On Linux the loop adopts orphans too.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import psutil

GRACE = 2.0
"""Seconds that a process has to obey one signal before it gets a harder one."""
_PR_SET_CHILD_SUBREAPER = 36
_PID_REUSE_SECONDS = 2.0
# The process is gone, or is another user's. For the latter, psutil on macOS can raise SystemError.
_UNREADABLE = (psutil.Error, OSError, SystemError)
# Keeps the last line of process ids. Python starts only if the pipe closes before a line "done".
_WATCHDOG = 'while read -r line; do [ "$line" = done ] && exit; ids=$line; done; exec "$@" $ids'
_libc = ctypes.CDLL(None)
_watchdogs: dict[str, IO[bytes]] = {}
"""The pipe to each watchdog, by its run."""


class ProcessTree:
    """The processes of one command. Make it before the command starts."""

    def __init__(self) -> None:
        self._mark = _mark(os.urandom(8).hex())
        self.marks = {self._mark: "1", **run_marks()}
        self._created = time.monotonic()
        self._older_pids = set(psutil.pids())
        self._root_pid = 0
        self._tracked: set[psutil.Process] = set()

    def set_root(self, pid: int) -> None:
        """Name the command's first process, which leads a session of its own."""
        self._root_pid = pid
        self._remember(_select({pid}, lambda _: True))

    def members(self) -> list[psutil.Process]:
        """Return those that are alive. Adopted ones that have died are reaped on the way."""
        pids = set(psutil.pids())
        # Skipping older pids keeps a quick command cheap; in time a pid can come round again.
        if time.monotonic() - self._created < _PID_REUSE_SECONDS:
            pids -= self._older_pids
        return self._members_among(pids)

    def track(self) -> None:
        """Note the descendants while their parents live, and reap adopted ones that have died."""
        self._members_among(set(psutil.pids()) - self._older_pids)

    def pause_bubblewrap(self) -> None:
        """Pause bubblewrap, which would end all inside as soon as a launcher script has died."""
        for process in _select({member.pid for member in self.members()}, _is_bwrap):
            with suppress(*_UNREADABLE):
                if not _is_bwrap(psutil.Process(process.ppid())):  # that one is init, inside
                    process.suspend()

    def _members_among(self, pids: set[int]) -> list[psutil.Process]:
        members = _with_descendants(_select(pids, self._is_member), pids)
        self._remember(members)
        return members

    def _remember(self, processes: list[psutil.Process]) -> None:
        if set(processes) == self._tracked:
            return
        self._tracked = set(processes)
        ids = []
        for process in processes:
            with suppress(*_UNREADABLE):
                ids.append(_process_id(process))
        for pipe in _watchdogs.values():
            with suppress(BrokenPipeError):  # the watchdog was killed
                pipe.write(f"{' '.join(ids)}\n".encode())

    def _is_member(self, process: psutil.Process) -> bool:
        pid = process.pid
        session = os.getsid(pid)
        # The loop's own helpers, such as git, stay in its session.
        adopted = (
            pid != self._root_pid
            and pid not in self._older_pids
            and session != os.getsid(0)
            and process.ppid() == os.getpid()
        )
        if process.status() == psutil.STATUS_ZOMBIE:
            return adopted and os.waitpid(pid, os.WNOHANG)[0] == 0
        if adopted or session == self._root_pid or process in self._tracked:
            return True
        return self._mark in process.environ()


@contextmanager
def adopting_orphans() -> Iterator[None]:
    """On Linux, become the parent of each descendant whose own parent dies."""
    _set_subreaper(1)
    try:
        yield
    finally:
        _set_subreaper(0)


@contextmanager
def watchdog(run: str) -> Iterator[None]:
    """Mark commands as this run's, and end them at once if this process is killed."""
    waiter = subprocess.Popen(
        ["sh", "-c", _WATCHDOG, "sh", sys.executable, "-EP", "-m", __name__, run],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    assert waiter.stdin
    _watchdogs[run] = waiter.stdin
    try:
        yield
    finally:
        del _watchdogs[run]
        waiter.communicate(b"done\n")


def run_marks() -> dict[str, str]:
    """Return the variables by which `end_run_processes` knows a process."""
    return {_mark(run): "1" for run in _watchdogs}


def end_run_processes(run: str, tracked_ids: Iterable[str] = ()) -> None:
    """End whatever a crashed run left running. Call it before touching that run's work."""
    mark = _mark(run)
    tracked = set(tracked_ids)

    def is_marked(process: psutil.Process) -> bool:
        if not _is_alive(process):
            return False
        return _process_id(process) in tracked or mark in process.environ()

    def find() -> list[psutil.Process]:
        pids = set(psutil.pids()) - {os.getpid()}
        return _with_descendants(_select(pids, is_marked), pids)

    end_all(find, signal.SIGTERM)


def end_all(
    find: Callable[[], list[psutil.Process]],
    *first_signals: signal.Signals,
    pause: Callable[[float], object] = time.sleep,
) -> None:
    """Send each of `first_signals` and then SIGKILL, until `find` finds no process."""
    for number in (*first_signals, signal.SIGKILL):
        deadline = time.monotonic() + GRACE
        delay = 0.0005
        signalled: set[psutil.Process] = set()
        while time.monotonic() < deadline:
            alive = find()
            if not alive:
                return
            if number != signal.SIGKILL:
                # Bubblewrap would take all inside with it, before any could say what it cost.
                alive = _select({each.pid for each in alive}, lambda each: not _is_bwrap(each))
                if not alive:
                    break
            # Parents first, or a shell would go on to its next command.
            for process in sorted(set(alive) - signalled, key=lambda each: each.pid):
                with suppress(*_UNREADABLE):
                    process.send_signal(number)
            signalled.update(alive)
            delay = min(delay * 2, 0.05)
            pause(delay)


def _select(pids: set[int], wanted: Callable[[psutil.Process], bool]) -> list[psutil.Process]:
    found = []
    for pid in pids:
        with suppress(*_UNREADABLE):
            process = psutil.Process(pid)
            if wanted(process):
                found.append(process)
    return found


def _with_descendants(processes: list[psutil.Process], pids: set[int]) -> list[psutil.Process]:
    """Return `processes`, and their living descendants among `pids`."""
    if not processes:
        return []
    parents = {process.pid for process in processes}
    others = pids - parents
    children = _select(others, lambda each: each.ppid() in parents and _is_alive(each))
    return [*processes, *_with_descendants(children, others)]


def _process_id(process: psutil.Process) -> str:
    """Return a name that a later process with the same pid does not share."""
    return f"{process.pid}@{process.create_time():.0f}"


def _is_alive(process: psutil.Process) -> bool:
    return process.status() != psutil.STATUS_ZOMBIE


def _is_bwrap(process: psutil.Process) -> bool:
    return process.name() == "bwrap"


def _mark(name: str) -> str:
    # The name is part of the variable's name, so that a loop inside a loop keeps both marks.
    return "GITAUDIT_MARK_" + "".join(filter(str.isalnum, name)).upper()


def _set_subreaper(on: int) -> None:
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (on, 0, 0, 0)))


if __name__ == "__main__":
    end_run_processes(sys.argv[1], sys.argv[2:])
