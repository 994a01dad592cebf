"""Counts what a run has spent, and decides when it ends and with which exit code."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from gitaudit.agents.events import Failure
from gitaudit.config.loop_toml import Caps, Settings
from gitaudit.loop.schedule.lineup import Lineup
from gitaudit.record import NEEDS_A_PERSON, Record, StopReason
from gitaudit.tasks import Task
from gitaudit.util.errors import EXIT_INTERRUPTED, EXIT_USAGE
from gitaudit.util.text import counted, listed
from gitaudit.util.times import format_duration, iso_utc

# For each way that a loop can end: the state that `status` shows, and the exit code.
_STATES_AND_CODES = {
    StopReason.COMPLETE: ("complete", 0),
    StopReason.ITERATION_CAP: ("cap", 1),
    StopReason.BLOCKED: ("blocked", 2),
    StopReason.CLAIMED_ELSEWHERE: ("blocked", 2),
    StopReason.DECIDE: ("decide", 3),
    StopReason.DOLLAR_CAP: ("limit", 4),
    StopReason.HOUR_CAP: ("limit", 4),
    StopReason.LIMIT: ("limit", 4),
    StopReason.KEPT_FAILING: ("error", 5),
    StopReason.ERROR: ("error", EXIT_USAGE),
    StopReason.CRASHED: ("error", EXIT_USAGE),
    StopReason.STOPPED: ("stopped", EXIT_INTERRUPTED),
    StopReason.INTERRUPTED: ("stopped", EXIT_INTERRUPTED),
}
_SPENDS_NO_ATTEMPT = ("limit", "interrupted")
_MAX_QUESTIONS = 10


class RunEnd(NamedTuple):
    """Why a run ends, with the details for the user."""

    reason: StopReason
    message: str = ""

    @property
    def state(self) -> str:
        state, _ = _STATES_AND_CODES[self.reason]
        return state

    @property
    def exit_code(self) -> int:
        _, code = _STATES_AND_CODES[self.reason]
        return code


class Counters(NamedTuple):
    """What a run has used up. It is immutable, so a decision can be redone after a lost race."""

    iterations: int = 0
    dollars: float = 0
    failures: int = 0
    """Consecutive iterations that made no progress."""
    limits: int = 0
    """Consecutive iterations that a provider ended, with a limit or an outage."""
    attempts: Mapping[str, int] = {}
    skipped: Mapping[str, Record] = {}
    """The tasks that this run will not try again, each with its last iteration."""
    asked_why: frozenset[str] = frozenset()
    """The tasks that have had their one free failure for changing tests with no reason given."""

    def after(self, record: Record, caps: Caps, *, progressed: bool) -> "Counters":
        """Return the counters once this iteration is added."""
        task = record.task
        status = record.status
        attempts = dict(self.attempts)
        is_bent = status == "failed" and record.replay and record.replay.outcome == "failed"
        is_free = is_bent and task not in self.asked_why
        if status == "done":
            attempts.pop(task, None)
        elif status not in _SPENDS_NO_ATTEMPT and not is_free:
            attempts[task] = attempts.get(task, 0) + 1
        if status == "done" or (status == "unfinished" and progressed):
            failures = 0
        elif is_free or status == "limit" or status in NEEDS_A_PERSON:
            failures = self.failures
        else:
            failures = self.failures + 1
        is_skipped = status in NEEDS_A_PERSON or attempts.get(task, 0) >= caps.attempts
        return Counters(
            iterations=self.iterations + 1,
            dollars=self.dollars + (record.cost.usd if record.cost else 0),
            failures=failures,
            limits=self.limits + 1 if status == "limit" else 0,
            attempts=attempts,
            skipped={**self.skipped, task: record} if is_skipped else self.skipped,
            asked_why=self.asked_why | {task} if is_free else self.asked_why,
        )

    def steered(self, tasks: Collection[str]) -> "Counters":
        """Return the counters with those of `tasks` that wait for a person open again."""
        waiting = [
            task
            for task, last in self.skipped.items()
            if task in tasks and last.status in NEEDS_A_PERSON
        ]
        return self._replace(
            skipped={task: last for task, last in self.skipped.items() if task not in waiting},
            attempts={task: spent for task, spent in self.attempts.items() if task not in waiting},
        )


def stopped_by_iteration(
    record: Record, failure: Failure | None, counters: Counters, settings: Settings
) -> RunEnd | None:
    """Return why this iteration ends the run, if it does."""
    if record.status in NEEDS_A_PERSON and not settings.keep_going:
        return _waiting_for_user(record.status, [f"{record.task}: {record.reason}"])
    if failure and failure.kind == "auth":
        return RunEnd(StopReason.ERROR, f"{record.agent} cannot log in: {record.reason}")
    if failure and failure.kind == "budget" and record.status == "limit":
        return _dollar_cap(counters, settings.caps)
    return None


def stopped_by_provider(
    record: Record, lineup: Lineup, back_at: float, counters: Counters, caps: Caps, deadline: float
) -> RunEnd | None:
    """Return the end of a run whose last iteration was turned away, unless it can go on.

    `back_at` is when an agent can work again, and `deadline` is the hour cap.
    """
    lines = [f"{record.task}: {record.reason}"]
    if lineup.fallbacks:
        lines += lineup.absences()
    if deadline <= back_at < math.inf:
        lines.append(f"The next try would be at {iso_utc(back_at)}, after the hour cap.")
    gives_up = (
        back_at >= deadline
        or counters.limits >= caps.failures + len(lineup.fallbacks)
        or counters.iterations >= caps.iterations
    )
    return RunEnd(StopReason.LIMIT, "\n".join(lines)) if gives_up else None


def stopped_by_caps(counters: Counters, caps: Caps, now: float, deadline: float) -> RunEnd | None:
    """Return the cap that the run has reached, if any."""
    if counters.failures >= caps.failures:
        failures = counted(counters.failures, "iteration")
        return RunEnd(StopReason.KEPT_FAILING, f"{failures} in a row made no progress")
    if counters.dollars >= caps.dollars:
        return _dollar_cap(counters, caps)
    if now >= deadline:
        return RunEnd(
            StopReason.HOUR_CAP, f"the cap of {format_duration(caps.hours * 3600)} has passed"
        )
    if counters.iterations >= caps.iterations:
        return RunEnd(StopReason.ITERATION_CAP, counted(caps.iterations, "iteration"))
    return None


def nothing_to_start(counters: Counters, remaining: Sequence[Task]) -> RunEnd:
    """Return why none of the remaining tasks can start."""
    skipped = [counters.skipped[task.id] for task in remaining if task.id in counters.skipped]
    for status in ("decide", "blocked"):
        if summaries := [
            f"{last.task}: {last.reason}" for last in skipped if last.status == status
        ]:
            return _waiting_for_user(status, summaries)
    if skipped:
        failed = (
            f"{last.task}, after {counted(counters.attempts[last.task], 'attempt')}: {last.reason}"
            for last in skipped
        )
        return RunEnd(StopReason.KEPT_FAILING, "\n".join(failed))
    if questions := [f"{task.id}: {task.question}" for task in remaining if task.question]:
        advice = "Give it a status such as open, done or skipped, then run again."
        return RunEnd(StopReason.DECIDE, "\n".join([*questions[:_MAX_QUESTIONS], advice]))
    ids = listed([task.id for task in remaining])
    return RunEnd(
        StopReason.BLOCKED,
        f"what is left is marked blocked, or waits for a task that is blocked or dropped: {ids}",
    )


def _waiting_for_user(status: str, summaries: list[str]) -> RunEnd:
    which = "--task ID " if len(summaries) > 1 else ""
    answer = f'Answer with `gitaudit steer {which}"…"`'
    next_step = answer if status == "decide" else "Remove the blocker"
    return RunEnd(StopReason(status), "\n".join([*summaries, f"{next_step}, then run again."]))


def _dollar_cap(counters: Counters, caps: Caps) -> RunEnd:
    return RunEnd(
        StopReason.DOLLAR_CAP, f"${counters.dollars:,.2f} spent, and the cap is ${caps.dollars:,g}"
    )
