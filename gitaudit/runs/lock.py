"""Which loop owns a work tree. The pre-commit hook imports this, so it imports little.

A loop is alive while it holds an flock. The kernel drops that when the process dies, however it
dies, so neither a stale file nor a reused pid can pass for a loop.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import state_folder

LIVE_FILE = "gitaudit-live"
_RETRY_SECONDS = 0.005


class LiveLoop(NamedTuple):
    run: str
    pid: int
    root: str
    """The work tree."""
    common_dir: str


def is_held(descriptor: int) -> bool:
    """Return whether a live process holds the exclusive lock on an open file."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    return False


def live_loop(git_dir: str) -> LiveLoop | None:
    """Return the loop that is running in the work tree of `git_dir`, if there is one."""
    try:
        with open(os.path.join(git_dir, LIVE_FILE), "rb") as file:
            for _ in range(200):
                if not is_held(file.fileno()):
                    return None
                fields = os.fsdecode(os.pread(file.fileno(), 1 << 16, 0)).split("\0")
                if len(fields) == len(LiveLoop._fields) + 1:
                    run, pid, root, common_dir, _end = fields
                    return LiveLoop(run, int(pid), root, common_dir)
                time.sleep(_RETRY_SECONDS)  # it has the lock, and is about to write its name
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


@contextmanager
def claim(git_dir: str, *, run: str, root: str, common_dir: str) -> Iterator[LiveLoop]:
    """Lock a work tree for the length of the block. Raise an error if another loop has it."""
    loop = LiveLoop(run, os.getpid(), root, common_dir)
    path = os.path.join(git_dir, LIVE_FILE)
    link = os.path.join(_live_loops_folder(), f"{run}-{loop.pid}")
    descriptor = _lock(git_dir)
    try:
        os.ftruncate(descriptor, 0)
        os.write(descriptor, os.fsencode("".join(f"{field}\0" for field in loop)))
        with suppress(OSError):  # a read-only home costs only the line in `status --all`
            os.makedirs(_live_loops_folder(), 0o700, exist_ok=True)
            os.symlink(git_dir, link)
        yield loop
    finally:
        for leftover in (link, path):
            with suppress(OSError):
                os.unlink(leftover)
        os.close(descriptor)


def loops_in(common_dir: str) -> list[LiveLoop]:
    """Return the live loops of one repository, in any of its work trees, oldest first."""
    return sorted(filter(None, map(live_loop, git_dirs_of(common_dir))))


def last_owners(common_dir: str) -> list[str]:
    """Return the run that has each work tree, or that died while it had it, oldest first."""
    runs = []
    for git_dir in git_dirs_of(common_dir):
        with suppress(OSError), open(os.path.join(git_dir, LIVE_FILE), "rb") as file:
            runs.append(os.fsdecode(file.read().partition(b"\0")[0]))
    return sorted(filter(None, runs))


def git_dirs_of(common_dir: str) -> list[str]:
    """Return the git directory of each of the repository's work trees."""
    git_dirs = [common_dir]
    with suppress(FileNotFoundError), os.scandir(os.path.join(common_dir, "worktrees")) as linked:
        git_dirs += [entry.path for entry in linked]
    return git_dirs


def live_loops() -> list[LiveLoop]:
    """Return every live loop that this user has on the machine, oldest first."""
    loops = []
    folder = _live_loops_folder()
    if not os.path.isdir(folder):
        return []
    for name in sorted(os.listdir(folder)):
        link = os.path.join(folder, name)
        with suppress(OSError):
            loop = live_loop(link)
            if loop and name == f"{loop.run}-{loop.pid}":
                loops.append(loop)
            else:
                os.unlink(link)
    return loops


def _lock(git_dir: str) -> int:
    path = os.path.join(git_dir, LIVE_FILE)
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o644)
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last loop may have removed this file between the open and the lock.
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return descriptor
        os.close(descriptor)
        if other := live_loop(git_dir):
            raise GitauditError(
                f"run {other.run} (pid {other.pid}) is already working in {other.root}",
                "Watch it with `gitaudit follow`, end it with `gitaudit stop`, "
                "or work beside it with `gitaudit run --worktree`.",
            )
        time.sleep(_RETRY_SECONDS)  # an observer had the lock for an instant


def _live_loops_folder() -> str:
    """Return the folder that holds a link to each live loop's git directory."""
    return state_folder("live")


def require_no_loop(repo: Repo) -> None:
    """Raise an error if a loop is running in this work tree."""
    if loop := live_loop(repo.git_dir):
        raise GitauditError(
            f"run {loop.run} is working in {loop.root}",
            "Wait for it, or end it with `gitaudit stop`.",
        )
