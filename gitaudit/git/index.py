"""Git's own index, which the user's commands and gitaudit both write."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitaudit.git.hidden_edits import hidden_edits
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.util.globs import with_parents
from gitaudit.util.litter import is_litter

_MAX_WAIT_SECONDS = 60
_POLL_SECONDS = 0.05


def index_holds(repo: Repo, tree: str) -> bool:
    """Return whether `tree` is what is staged, apart from a desktop's litter."""
    differing = repo.paths("diff-index", "--cached", "--name-only", "-z", tree, "--")
    return all(map(is_litter, differing))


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


def differing_paths(repo: Repo) -> list[str]:
    """Return the paths in the index whose files are edited or missing, hidden edits included."""
    options = ("-z", "--name-only", "--no-renames", "--ignore-submodules=all")
    edited = repo.paths("-c", "diff.autoRefreshIndex=true", "diff", *options)
    return [*edited, *(file.path for file in hidden_edits(repo))]


def untracked_paths(repo: Repo) -> list[str]:
    """Return the untracked files, or their folder where it holds nothing tracked or ignored."""
    status = read_status(repo)
    holding_ignored = {parent for path in status.ignored for parent in with_parents(path)}
    listing = repo.paths("ls-files", "-z", "--others", "--directory", "--exclude-standard")
    whole = {path.rstrip("/") for path in listing} - holding_ignored
    return [*whole, *(path for path in status.untracked if whole.isdisjoint(with_parents(path)))]
