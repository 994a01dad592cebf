"""Clears the lock files that a git process leaves when it is killed."""

import time
from contextlib import suppress
from pathlib import Path

from gitaudit.git.repo import Repo

_LIVE_GIT_SECONDS = 1.0


def clear_stale_locks(repo: Repo, since: float, until: float = float("inf")) -> None:
    """Remove locks that were taken between two moments, and that no live git soon gives up."""
    own, common = Path(repo.git_dir), Path(repo.common_dir)
    locks = {
        *(own / name for name in ("index.lock", "HEAD.lock")),
        *own.glob("gitaudit-*/index.lock"),
        *(common / name for name in ("packed-refs.lock", "config.lock")),
        *(
            lock
            for folder in {own, common}
            for refs in ("refs", "reftable")
            for lock in (folder / refs).rglob("*.lock")
        ),
    }
    for lock in locks:
        with suppress(FileNotFoundError):
            taken = lock.stat()
            # File times come from a coarser clock than ours.
            if since - 1 <= taken.st_mtime <= until:
                time.sleep(min(max(taken.st_mtime + _LIVE_GIT_SECONDS - time.time(), 0), 2))
                if lock.stat().st_mtime_ns == taken.st_mtime_ns:
                    lock.unlink()
