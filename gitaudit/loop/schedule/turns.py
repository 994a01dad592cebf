"""The queue in which loops wait to land on a shared branch: one ref on the remote.

Its commit lists the runs in order, and is only ever replaced by compare-and-swap. The first run
has the turn, and renews it. The others drop that run once they have watched it for a whole life
without a renewal, so no two machines' clocks are compared.

The queue only saves work. The branch itself never moves but by a fast-forward.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.diff import empty_tree
from gitaudit.git.remote import Remote
from gitaudit.git.repo import Repo
from gitaudit.loop.schedule.remote_refs import (
    FETCHED,
    PREFIX,
    RENEWALS_PER_LIFE,
    digest,
    kept_alive,
    read_text,
)
from gitaudit.util.errors import GitauditError

MAX_LIFE = 60.0
_FETCHED = f"{FETCHED}/queue"
_PLACE = re.compile(r"^Run: ([\w.-]{1,100}) life=(\d{1,9}\.\d+) renewals=(\d{1,9})$", re.MULTILINE)
_MAX_REFUSALS = 4
_MAX_RACES = 100
_MIN_PAUSE = 0.2
_MAX_PAUSE = 5.0


class QueueRefused(GitauditError):
    """The remote does not let this user change the queue."""


class Place(NamedTuple):
    run: str
    life: float
    """The seconds that its turn lasts without a renewal."""
    renewals: int = 0


class LandingQueue:
    def __init__(self, repo: Repo, remote: Remote, run: str, life: float) -> None:
        self._repo = repo
        self._remote = remote
        self._own = Place(run, round(min(life, MAX_LIFE), 3))
        self._ref = f"{PREFIX}/queue-{digest(remote.branch)}"
        self._lock = threading.RLock()
        self._is_refused = False
        self._commit = ""
        self._places: list[Place] = []
        self._turn_began = 0.0
        self._renewed = 0.0
        """When the first place was last seen to change, by this machine's monotonic clock."""

    def runs_ahead(self) -> list[str]:
        """Join the queue if need be, and return the runs before this one: none, in its turn.

        Raises QueueRefused at most once in a landing, and from then on nobody is ahead.
        """
        with self._lock:
            if self._is_refused:
                return []
            asked = time.monotonic()
            if self._places:  # otherwise, guess that it is still empty, and save a fetch
                self._fetch()
            try:
                if self._places and asked - self._renewed > self._places[0].life:
                    expired = self._places[0]
                    self._change(lambda places: [place for place in places if place != expired])
                self._change(self._joined)
            except QueueRefused:
                self._is_refused = True
                raise
            runs = [place.run for place in self._places]
            return runs[: runs.index(self._own.run)]

    def pause(self, ahead: int) -> float:
        """Return the seconds to wait before asking again: more if turns are long, or many."""
        pause = max((time.monotonic() - self._turn_began) / 20, _MIN_PAUSE) * ahead
        return min(pause, _MAX_PAUSE, self._own.life / RENEWALS_PER_LIFE)

    @contextmanager
    def renewing(self) -> Iterator[None]:
        """Renew this run's turn, whenever it has one in the block, and leave the queue after it."""
        try:
            with kept_alive(lambda: self._change(self._with_renewal), self._own.life):
                yield
        finally:
            self._leave(self._own.run)

    def drop(self, run: str) -> None:
        """Take a run that is known to have ended out of the queue."""
        with suppress(GitauditError):
            self._fetch()
        self._leave(run)

    def _leave(self, run: str) -> None:
        with suppress(GitauditError):  # its turn will expire
            self._change(lambda places: [place for place in places if place.run != run])
        # Forget the queue: the same run may be first at the next landing, but in a new turn.
        self._note("", [])
        self._is_refused = False

    def _joined(self, places: list[Place]) -> list[Place]:
        has_place = any(place.run == self._own.run for place in places)
        return places if has_place else [*places, self._own]

    def _with_renewal(self, places: list[Place]) -> list[Place]:
        if not places or places[0].run != self._own.run:
            return places
        return [places[0]._replace(renewals=places[0].renewals + 1), *places[1:]]

    def _change(self, edit: Callable[[list[Place]], list[Place]]) -> None:
        """Apply `edit` to the remote's queue, and again whenever another loop got there first."""
        with self._lock:
            refusals = 0
            for _ in range(_MAX_RACES):
                if (places := edit(self._places)) == self._places:
                    return
                old = self._commit
                new = self._write(places)
                lease = (self._ref, old)
                pushed = self._remote.push([f"{new}:{self._ref}"], [lease], has_files=False)
                if pushed.ok:
                    self._note(new, places)
                    return
                self._fetch()
                if self._commit == old:  # not yet proof: another push may hold the ref's lock
                    refusals += 1
                    if refusals == _MAX_REFUSALS:
                        break
                    time.sleep(_MIN_PAUSE * (refusals - 1))
        raise QueueRefused(f"{self._remote.name} refused {self._ref}: {pushed.message}")

    def _write(self, places: list[Place]) -> str:
        """Return a commit that lists the places, or "" to delete the ref if there are none."""
        if not places:
            return ""
        lines = [f"Run: {run} life={life:.3f} renewals={count}" for run, life, count in places]
        message = "\n".join([f"Queue to land on {self._remote.branch}", "", *lines])
        return unsigned_commit(self._repo, empty_tree(self._repo), [], message)

    def _fetch(self) -> None:
        # A pattern, since fetching a missing ref by name is an error.
        self._remote.fetch(f"+{self._ref}*:{_FETCHED}*")
        commit = self._repo.refs(_FETCHED).get(_FETCHED, "")
        lines = _PLACE.findall(read_text(self._repo, commit)) if commit else []
        places = [Place(run, min(float(life), MAX_LIFE), int(count)) for run, life, count in lines]
        self._note(commit, places)

    def _note(self, commit: str, places: list[Place]) -> None:
        if places and places[:1] != self._places[:1]:
            self._renewed = time.monotonic()
            if not self._places or places[0].run != self._places[0].run:
                self._turn_began = self._renewed
        self._commit = commit
        self._places = places
