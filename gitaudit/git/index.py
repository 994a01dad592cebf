"""Git's own index, which the user's commands and gitaudit both write."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitaudit.git.repo import Repo

_MAX_WAIT_SECONDS = 60
_POLL_SECONDS = 0.05


def index_holds(repo: Repo, tree: str) -> bool:
    """Return whether exactly `tree` is staged."""
    return repo.answer("diff-index", "--cached", "--quiet", tree, "--") is not None


@contextmanager
def locked_index(repo: Repo) -> Iterator[None]:
    """Hold index.lock, as git does, so that no checkout, reset or merge runs during the block.

    A lock that stays for a minute was left by a git that died. It keeps others out just as well.
    """
    lock = os.path.join(repo.git_dir, "index.lock")
    is_ours = _take(lock)
    try:
        yield
    finally:
        if is_ours:
            with suppress(FileNotFoundError):
                os.unlink(lock)


def _take(lock: str) -> bool:
    while True:
        with suppress(FileExistsError), open(lock, "x"):
            return True
        with suppress(FileNotFoundError):
            if abs(time.time() - os.lstat(lock).st_mtime) > _MAX_WAIT_SECONDS:
                return False
        time.sleep(_POLL_SECONDS)


def carry_files(repo: Repo, old: str, new: str) -> None:
    """Apply the change between two commits to the index and the files, and keep all other edits.

    Raises GitError, with nothing changed, if a file that differs between them has been edited.
    """
    repo.attempt("update-index", "-q", "--refresh")
    repo.run("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
