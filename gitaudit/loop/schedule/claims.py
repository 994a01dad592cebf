"""A branch that many loops share. A loop claims a task with an expiring ref on the remote."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.diff import empty_tree
from gitaudit.git.remote import Pushed, Remote
from gitaudit.git.repo import Repo
from gitaudit.loop.schedule.remote_refs import FETCHED, PREFIX, digest, kept_alive, read_text
from gitaudit.loop.schedule.turns import LandingQueue
from gitaudit.util.errors import GitauditError

_CLAIM = re.compile(r"^Run: (\S+)\nExpires: (\d{1,12}\.\d+)$", re.MULTILINE)
_TRIES = 3
_RENEW_BELOW = 0.8  # the part of a claim's life that is left


class Claim(NamedTuple):
    commit: str
    run: str
    expires: float


class SharedBranch:
    def __init__(self, repo: Repo, remote: Remote, run: str, task_list: str, life: float) -> None:
        """`life` is the seconds after which a claim expires, unless it is renewed."""
        self.remote = remote
        self.queue = LandingQueue(repo, remote, run, life)
        self._repo = repo
        self._run = run
        self._life = life
        self._prefix = f"{PREFIX}/" + digest(f"{remote.branch}\n{task_list}")
        self._claims: dict[str, Claim] = {}
        self._lock = threading.RLock()
        self._empty_tree = empty_tree(repo)

    def fetch(self) -> str | None:
        """Fetch the branch and the claims; return its tip, or None if it does not exist yet."""
        with self._lock:
            # A pattern, since fetching a missing branch by name is an error.
            self.remote.fetch(
                f"+{self.remote.ref}*:{FETCHED}/tip*", f"+{self._prefix}/*:{FETCHED}/claims/*"
            )
            fetched = self._repo.refs(FETCHED)
            self._claims = {
                ref.rpartition("/")[2]: self._read(commit)
                for ref, commit in fetched.items()
                if ref.startswith(f"{FETCHED}/claims/")
            }
            return fetched.get(f"{FETCHED}/tip")

    def holder(self, task: str) -> str | None:
        """Return the other run that had an unexpired claim on the task at the last fetch."""
        claim = self._claims.get(_ref_name(task))
        if claim and claim.run != self._run and claim.expires > time.time():
            return claim.run
        return None

    def claim(self, task: str) -> bool:
        """Claim the task, and return False if another run holds it."""
        name = _ref_name(task)
        with self._lock:
            for _ in range(_TRIES):
                if name in self._held_by():
                    return True
                if self.holder(task):
                    return False
                pushed = self._write(name)
                if not pushed.ok:
                    self.fetch()
            if pushed.ok or self.holder(task):
                return pushed.ok
        raise GitauditError(
            f"{self.remote.name} refused the claim on {task}: {pushed.message}",
            "Allow this user to push, force-push and delete refs/gitaudit/ there.",
        )

    def push(self, commit: str, task: str | None = None) -> Pushed:
        """Push the branch and, atomically, release this run's claim on `task`."""
        with self._lock:
            names = [name for name in self._held_by() if task and name == _ref_name(task)]
            return self._release(names, f"{commit}:{self.remote.ref}")

    def release(self, except_task: str | None = None, run: str | None = None) -> None:
        """Release the claims of `run`, by default this one. If that fails, they will expire."""
        with self._lock, suppress(GitauditError):
            kept = _ref_name(except_task) if except_task else None
            if names := [name for name in self._held_by(run) if name != kept]:
                self._release(names)

    @contextmanager
    def renewing(self) -> Iterator[None]:
        """Renew this run's claims during the block, and release them after it."""
        try:
            with kept_alive(self._renew, self._life):
                yield
        finally:
            self.release()

    def _renew(self) -> None:
        with self._lock:
            for name in self._held_by():
                if self._claims[name].expires - time.time() < self._life * _RENEW_BELOW:
                    self._write(name)

    def _held_by(self, run: str | None = None) -> list[str]:
        return [name for name, claim in self._claims.items() if claim.run == (run or self._run)]

    def _write(self, name: str) -> Pushed:
        """Push a new or renewed claim, unless its ref has changed since the last fetch."""
        ref = f"{self._prefix}/{name}"
        old = self._claims.get(name)
        expires = time.time() + self._life
        message = f"Claim {name}\n\nRun: {self._run}\nExpires: {expires:.3f}"
        commit = unsigned_commit(self._repo, self._empty_tree, [], message)
        lease = (ref, old.commit if old else "")
        pushed = self.remote.push([f"{commit}:{ref}"], [lease], has_files=False)
        if pushed.ok:
            self._claims[name] = Claim(commit, self._run, expires)
        return pushed

    def _release(self, names: list[str], *refspecs: str) -> Pushed:
        leases = [(f"{self._prefix}/{name}", self._claims[name].commit) for name in names]
        pushed = self.remote.push([*refspecs, *(f":{ref}" for ref, _ in leases)], leases)
        if pushed.ok:
            for name in names:
                del self._claims[name]
        return pushed

    def _read(self, commit: str) -> Claim:
        """Parse a claim's commit. One that cannot be parsed counts as expired."""
        fields = _CLAIM.search(read_text(self._repo, commit))
        return Claim(commit, fields[1], float(fields[2])) if fields else Claim(commit, "", 0)


def _ref_name(task: str) -> str:
    """Return a ref name for the task that is unique even if ids differ only in case."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', task)[:40]}-{digest(task)}".lstrip("-")
