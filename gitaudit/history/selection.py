"""The part of history that a command reads. The flags mean the same in every command."""

import os
import time
from typing import NamedTuple, Self

from gitaudit.util.errors import GitauditError
from gitaudit.util.times import iso_utc, parse_moment


class Selection(NamedTuple):
    """With no field set, it selects everything."""

    since: float | None = None
    until: float | None = None
    last: int | None = None
    """How many of the newest runs."""
    run: str | None = None
    """Any address. It selects the run that holds what it names."""
    task: str | None = None
    agent: str | None = None
    errors: bool = False
    """Only the iterations that did not end as `done`."""
    everything: bool = False
    revisions: tuple[str, ...] = ()
    """As for `git log`. Without any, all local and remote-tracking branches."""

    @classmethod
    def from_flags(
        cls,
        *,
        since: str | None = None,
        until: str | None = None,
        last: int | None = None,
        run: str | None = None,
        task: str | None = None,
        agent: str | None = None,
        errors: bool = False,
        everything: bool = False,
    ) -> Self:
        """Return the selection that these flags ask for, or raise an error if they conflict."""
        for flag, word in {"--run": run, "--task": task, "--agent": agent}.items():
            if word is not None and not word.strip():
                raise GitauditError(f"{flag} is empty", f"Give {flag} a value, or leave it out.")
        bounds = {"--since": since, "--until": until, "--last": last, "--run": run}
        given = [flag for flag, value in bounds.items() if value is not None]
        if everything and given:
            raise GitauditError(f"--all contradicts {given[0]}", "Give one of them.")
        if last and run:
            raise GitauditError("--last contradicts --run", "Give one of them.")
        now = time.time()
        start = None if since is None else parse_moment(since, now)
        end = None if until is None else parse_moment(until, now, end_of_day=True)
        if start is not None and start > now:
            raise GitauditError(f"--since {since} is in the future", "Give a time in the past.")
        if start is not None and end is not None and start >= end:
            raise GitauditError(
                f"--since ({iso_utc(start)}) is not before --until ({iso_utc(end)})",
                "--since is where the window starts, and --until where it ends.",
            )
        run, task, agent = (word and word.strip() for word in (run, task, agent))
        return cls(start, end, last, run, task, agent, errors, everything)

    @property
    def has_scope(self) -> bool:
        """Whether the user said where to look. If not, each command has its own default."""
        scope = (self.since, self.until, self.last, self.run, self.task)
        return self.everything or bool(self.revisions) or any(part is not None for part in scope)

    @property
    def has_filter(self) -> bool:
        return bool(self.task or self.agent or self.errors)

    def includes(self, moment: float) -> bool:
        """Return whether a time is between `--since` and `--until`."""
        return (self.since is None or moment >= int(self.since)) and (
            self.until is None or moment <= self.until
        )

    def matches(self, task: str | None, agent: str | None, status: str | None) -> bool:
        """Return whether an iteration passes `--task`, `--agent` and `--errors`."""
        return (
            _same(self.task, task)
            and _same(self.agent, agent)
            and not (self.errors and status in ("done", None))
        )


def is_repository(path: str) -> bool:
    """Return whether a path that the user typed is the top of a repository, bare or not."""
    return bool(path) and any(os.path.exists(os.path.join(path, top)) for top in (".git", "HEAD"))


def _same(wanted: str | None, found: str | None) -> bool:
    return wanted is None or (found is not None and wanted.casefold() == found.casefold())
