"""What claims and the landing queue share: refs on the remote that hold a message, and expire."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError

PREFIX = "refs/gitaudit/claims"
# Each work tree has its own refs/worktree/, so loops in one clone never wait for each other.
FETCHED = "refs/worktree/gitaudit"
RENEWALS_PER_LIFE = 4


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def read_text(repo: Repo, commit: str) -> str:
    """Return the text of whatever a ref names, which anyone who can push may have written."""
    found = repo.objects.read(commit)
    return found.data.decode(errors="replace") if found else ""


@contextmanager
def kept_alive(renew: Callable[[], object], life: float) -> Iterator[None]:
    """Call `renew` in the background a few times in each `life` seconds, even after it fails."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(life / RENEWALS_PER_LIFE):
            with suppress(GitauditError, OSError):
                renew()

    renewer = threading.Thread(target=repeat, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        ended.set()
        renewer.join()
