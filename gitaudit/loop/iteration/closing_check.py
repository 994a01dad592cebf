"""Runs the checks in a fresh checkout before a run's last commit, to find what passes only here."""

import time
from bisect import bisect_left
from contextlib import closing
from typing import NamedTuple

from gitaudit.fresh.checkout import Failure, Scratch, Watcher, open_scratch
from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.graph import walk
from gitaudit.history.query import find_records
from gitaudit.loop.context import Context
from gitaudit.record import FreshCheck, Record, StopReason
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets

_OUTPUT_LINES = 10
_CUT_SHORT = (StopReason.CRASHED, StopReason.ERROR)


class Closing(NamedTuple):
    result: FreshCheck
    output: str = ""
    """The end of what the failed command wrote."""
    began: bool = True


class _Suspect(NamedTuple):
    commit: str
    record: Record | None
    """None for a commit that this run did not make."""


class _Stopped(Exception):
    """The run was told to stop at once, or reached its hour cap."""


def closing_check(context: Context, record: Record, base: str, code: str) -> Closing | None:
    """Return the result for a run's last record, whose commit will have the parent `base`.

    `code` is its tree, if it is done. Returns None if there are no checks, or nothing landed.
    """
    assert record.stop
    if not context.settings.checks or not (start := _start_if_any_landed(context, record, base)):
        return None
    if why := _reason_to_stop(context):
        found = Closing(FreshCheck("skipped", why), began=False)
    elif record.stop.known_reason in _CUT_SHORT or record.run != context.run:
        found = Closing(FreshCheck("skipped", "the run was cut short"), began=False)
    else:
        context.events.emit("step", step="Verifying")
        context.inform("Running the checks in a fresh checkout, since this is the last iteration.")
        found = _ClosingCheck(context, start, base, record, code).run()
    reason = found.result.reason
    found = found._replace(result=found.result._replace(reason=reason and mask_secrets(reason)))
    _announce(context, found)
    return found


def _start_if_any_landed(context: Context, last: Record, base: str) -> str | None:
    """Return the commit that the run started from, or None if it finished no task."""
    start = base
    any_landed = last.status == "done"
    if last.iteration > 1:
        with closing(find_records(context.repo, [base], last.run, with_closing=True)) as records:
            for found in (each for each in records if each.record.run == last.run):
                start = context.repo.objects.commit(found.commit).parents[0]
                any_landed |= found.record.status == "done"
                if found.record.iteration == 1:
                    break
    return start if any_landed else None


def _reason_to_stop(context: Context) -> str | None:
    if context.interrupts.now():
        return context.interrupts.cause
    return "the hour cap had passed" if time.time() >= context.deadline else None


class _ClosingCheck:
    def __init__(self, context: Context, start: str, base: str, record: Record, code: str) -> None:
        self._context = context
        self._start = start
        self._base = base
        self._record = record
        self._tip = base
        if record.status == "done":
            self._tip = unsigned_commit(context.repo, code, [base], f"{record.task}, to be checked")
        self._found: Closing | None = None
        """What is known so far, should the check go no further."""

    def run(self) -> Closing:
        context = self._context
        settings = context.settings
        watcher = Watcher(
            started=lambda command: context.events.emit("output", text=mask_secrets(command)),
            should_stop=lambda: bool(_reason_to_stop(context)),
        )
        try:
            with open_scratch(context.user, settings, watcher) as scratch:
                scratch.environment = context.sandbox.environment
                scratch.commands = [*settings.setup, *settings.checks]
                return self._judge(scratch)
        except (_Stopped, GitauditError, OSError) as error:  # the commit must be made all the same
            if why := _reason_to_stop(context):  # Ctrl-C reaches git too
                return self._found or Closing(FreshCheck("skipped", why))
            return self._found or Closing(FreshCheck("unknown", f"no checkout was made: {error}"))

    def _judge(self, scratch: Scratch) -> Closing:
        if not (failure := self._try(scratch, self._tip)):
            return Closing(FreshCheck("passed"))
        self._found = _unknown(failure, "and the check ended before it could tell why")
        self._context.inform("They fail there. Trying the commit that the run started from.")
        # The user has accepted that commit only if their own checkout has it.
        user = self._context.user
        is_trusted = user.is_ancestor(self._start, "HEAD")
        if at_start := self._try(scratch, self._start, registry_logins=is_trusted):
            return _unknown(at_start, "even before this run")
        # Once more: the caches now hold what only a registry's login could download.
        if not (failure := self._try(scratch, self._tip)):
            return Closing(FreshCheck("passed", "on the second try"))
        if failure.stage == "setup" and (at_start := self._try(scratch, self._start)):
            return _unknown(at_start, "without a registry's login, which no agent's commit gets")
        self._found = _failed(failure, None)
        return self._bisect(scratch, failure)

    def _bisect(self, scratch: Scratch, at_tip: Failure) -> Closing:
        """Return a failure that names the first commit to fail. The last one is known to."""
        suspects = self._suspects()
        failures = {len(suspects) - 1: at_tip}

        def fails(index: int) -> bool:
            commit, record = suspects[index]
            self._context.inform(f"Trying {record.task if record else commit[:8]}.")
            if failure := self._try(scratch, commit):
                failures[index] = failure
            return index in failures

        first = bisect_left(range(len(suspects) - 1), True, key=fails)
        return _failed(failures[first], suspects[first])

    def _suspects(self) -> list[_Suspect]:
        """Return the commits since the start that may have changed code, oldest first."""
        repo = self._context.repo
        suspects = []
        for commit in walk(repo, "--first-parent", self._base, f"^{self._start}"):
            records = parse_records(repo.objects.commit(commit).message).records
            if not records or any(record.status == "done" for record in records):
                own = (record for record in records if record.run == self._record.run)
                suspects.append(_Suspect(commit, next(own, None)))
        if self._tip != self._base:
            suspects.append(_Suspect(self._tip, self._record))
        return suspects

    def _try(
        self, scratch: Scratch, commit: str, *, registry_logins: bool = False
    ) -> Failure | None:
        checks = self._context.settings.checks
        failure = scratch.try_commit(commit, checks, registry_logins=registry_logins)
        if failure and failure.stage == "stopped":
            raise _Stopped
        return failure


def _unknown(failure: Failure, doubt: str) -> Closing:
    return Closing(FreshCheck("unknown", f"{failure.reason}, {doubt}"), _tail(failure))


def _failed(failure: Failure, suspect: _Suspect | None) -> Closing:
    result = FreshCheck("failed", failure.reason)
    if suspect and suspect.record:
        result = result._replace(iteration=suspect.record.iteration, task=suspect.record.task)
    elif suspect:
        since = f"since {suspect.commit[:12]}, which this run did not make"
        result = result._replace(reason=f"{failure.reason} {since}")
    return Closing(result, _tail(failure))


def _tail(failure: Failure) -> str:
    return "\n".join(failure.last_lines(_OUTPUT_LINES))


def _announce(context: Context, found: Closing) -> None:
    result = found.result
    lines = [f"Fresh checkout: {result.summary}."]
    lines += [f"  {line}" for line in found.output.splitlines()]
    lines.append(result.advice)
    text = "\n".join(filter(None, lines))
    if result.state == "failed":
        context.warn([text])
    else:
        context.inform(text)
