"""Frees a git command that waits on a named pipe in the place of a file of rules."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PATIENCE_SECONDS = 5.0
_READ_BY_GIT = (".gitignore", ".gitattributes", ".gitmodules")


@contextmanager
def freed_from_pipes(root: str) -> Iterator[None]:
    """Remove such pipes below `root` if the block is slow.

    Git would wait for a writer for ever. Searching first would walk the tree for every command.
    """
    ended = threading.Event()

    def remove_pipes() -> None:
        if ended.wait(PATIENCE_SECONDS):
            return
        for folder, folders, names in os.walk(root):
            if ended.is_set():
                return
            folders[:] = [name for name in folders if name != ".git"]
            for name in set(names).intersection(_READ_BY_GIT):
                with suppress(OSError):
                    _remove_if_pipe(os.path.join(folder, name))

    thread = threading.Thread(target=remove_pipes, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _remove_if_pipe(path: str) -> None:
    if not stat.S_ISFIFO(os.lstat(path).st_mode):
        return
    # Opening it wakes the reader, which then finds it empty. A pipe on disk holds no data.
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        os.unlink(path)
    finally:
        os.close(descriptor)
