"""Clears the lock files that a git process leaves when it is killed."""

import time
from contextlib import suppress
from pathlib import Path

from gitaudit.git.repo import Repo

_LIVE_GIT_SECONDS = 1.0  # how long a running git may hold a lock
_MAX_WAIT_SECONDS = 2.0


def clear_stale_locks(repo: Repo, since: float, until: float = float("inf")) -> None:
    """Remove the locks taken between two times, unless a running git releases them soon."""
    own = Path(repo.git_dir)
    common = Path(repo.common_dir)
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
                wait = taken.st_mtime + _LIVE_GIT_SECONDS - time.time()
                time.sleep(min(max(wait, 0), _MAX_WAIT_SECONDS))
                if lock.stat().st_mtime_ns == taken.st_mtime_ns:
                    lock.unlink()
