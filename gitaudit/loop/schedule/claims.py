"""A branch that many loops share. A task is claimed by a ref on the remote, which expires."""

import hashlib
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitaudit.git.diff import empty_tree
from gitaudit.git.remote import Pushed, Remote
from gitaudit.git.replay import unsigned_commit
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError

# Each work tree has its own refs/worktree/, so loops in one clone never wait for each other.
_SEEN = "refs/worktree/gitaudit"
_CLAIM = re.compile(r"^Run: (\S+)\nExpires: (\d{1,12}\.\d+)$", re.MULTILINE)
_TRIES = 3


class Claim(NamedTuple):
    commit: str
    run: str
    expires: float


class SharedBranch:
    def __init__(self, repo: Repo, remote: Remote, run: str, task_list: str, life: float) -> None:
        """`life` is the seconds for which a claim holds without being renewed."""
        self.remote = remote
        self._repo, self._run, self._life = repo, run, life
        self._prefix = "refs/gitaudit/claims/" + _digest(f"{remote.branch}\n{task_list}")
        self._claims: dict[str, Claim] = {}
        self._turn = threading.RLock()
        self._empty = empty_tree(repo)

    def fetch(self) -> str | None:
        """Read the branch and the claims as they are now. None if there is no such branch yet."""
        with self._turn:
            # A pattern, since to fetch by name a branch that is not there is an error.
            self.remote.fetch(
                f"+{self.remote.ref}*:{_SEEN}/tip*", f"+{self._prefix}/*:{_SEEN}/claims/*"
            )
            seen = self._repo.refs(_SEEN)
            self._claims = {
                ref.rpartition("/")[2]: self._read(commit)
                for ref, commit in seen.items()
                if ref.startswith(f"{_SEEN}/claims/")
            }
            return seen.get(f"{_SEEN}/tip")

    def holder(self, task: str) -> str | None:
        """The other run that has a live claim on the task, as last fetched."""
        claim = self._claims.get(_name(task))
        live = claim and claim.run != self._run and claim.expires > time.time()
        return claim.run if claim and live else None

    def claim(self, task: str) -> bool:
        """Take the task, unless another run has it."""
        name = _name(task)
        with self._turn:
            for _ in range(_TRIES):
                if name in self._own():
                    return True
                if self.holder(task):
                    return False
                pushed = self._write(name)
                if not pushed.ok:
                    self.fetch()
            if pushed.ok or self.holder(task):
                return pushed.ok
        raise GitauditError(
            f"{self.remote.name} does not let {task} be claimed: {pushed.message}",
            "Allow this user to write, rewind and delete refs/gitaudit/ there.",
        )

    def push(self, commit: str, task: str | None = None) -> Pushed:
        """Move the branch and, in the same push, give up this run's claim on `task`."""
        with self._turn:
            names = [name for name in self._own() if task and name == _name(task)]
            return self._release(names, f"{commit}:{self.remote.ref}")

    def release(self, except_task: str | None = None, run: str | None = None) -> None:
        """Give up this run's claims, or a crashed one's. Any that stays will expire."""
        with self._turn, suppress(GitauditError):
            if names := [
                name for name in self._own(run) if not except_task or name != _name(except_task)
            ]:
                self._release(names)

    @contextmanager
    def renewing(self) -> Iterator[None]:
        """Keep this run's claims alive for the length of the block, then give them up."""
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(self._life / 4):
                with self._turn, suppress(GitauditError, OSError):
                    for name in self._own():
                        if self._claims[name].expires - time.time() < self._life * 0.8:
                            self._write(name)

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            ended.set()
            renewer.join()
            self.release()

    def _own(self, run: str | None = None) -> list[str]:
        return [name for name, claim in self._claims.items() if claim.run == (run or self._run)]

    def _write(self, name: str) -> Pushed:
        ref, old, expires = (
            f"{self._prefix}/{name}",
            self._claims.get(name),
            time.time() + self._life,
        )
        message = f"Claim {name}\n\nRun: {self._run}\nExpires: {expires:.3f}"
        commit = unsigned_commit(self._repo, self._empty, [], message)
        pushed = self.remote.push([f"{commit}:{ref}"], [(ref, old.commit if old else "")])
        if pushed.ok:
            self._claims[name] = Claim(commit, self._run, expires)
        return pushed

    def _release(self, names: list[str], *refspecs: str) -> Pushed:
        leases = [(f"{self._prefix}/{name}", self._claims[name].commit) for name in names]
        pushed = self.remote.push([*refspecs, *(f":{ref}" for ref, _ in leases)], leases)
        for name in names if pushed.ok else ():
            del self._claims[name]
        return pushed

    def _read(self, commit: str) -> Claim:
        found = self._repo.objects.read(commit)
        facts = _CLAIM.search(found.data.decode(errors="replace") if found else "")
        return Claim(commit, facts[1], float(facts[2])) if facts else Claim(commit, "", 0)


def _name(task: str) -> str:
    """Fit for a ref, and different for ids that differ only in case or punctuation."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', task)[:40]}-{_digest(task)}".lstrip("-")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
