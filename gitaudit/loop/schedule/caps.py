"""Whether a run goes on: what it has spent, what stops it, and with which exit code."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitaudit.agents.events import Failure
from gitaudit.config.loop_toml import Caps, Settings
from gitaudit.record import Record, StopReason
from gitaudit.tasks import Task
from gitaudit.util.errors import EXIT_INTERRUPTED, EXIT_USAGE
from gitaudit.util.text import counted, listed
from gitaudit.util.times import format_duration, iso_utc

# For each reason that Gitaudit-Stop can give: the state that `status` shows, and the exit code.
_ENDINGS = {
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
_FREE_STATUSES = ("limit", "interrupted")
_FIRST_BACK_OFF = 15.0


class RunEnd(NamedTuple):
    reason: StopReason
    message: str = ""

    @property
    def state(self) -> str:
        return _ENDINGS[self.reason][0]

    @property
    def exit_code(self) -> int:
        return _ENDINGS[self.reason][1]


class Counters(NamedTuple):
    """What a run has used up. It is never changed in place, so a decision can be made again."""

    iterations: int = 0
    dollars: float = 0
    failures: int = 0
    """In a row, with no progress."""
    limits: int = 0
    """In a row."""
    attempts: Mapping[str, int] = {}
    skipped: Mapping[str, Record] = {}
    """The tasks that this run tries no more, with the iteration that settled that."""

    def after(self, record: Record, caps: Caps, *, progressed: bool) -> "Counters":
        task, status = record.task, record.status
        attempts = {other: spent for other, spent in self.attempts.items() if other != task}
        if status != "done":
            attempts[task] = self.attempts.get(task, 0) + (status not in _FREE_STATUSES)
        asks = status in ("blocked", "decide")
        if status == "done" or (status == "unfinished" and progressed):
            failures = 0
        else:
            failures = self.failures + (status != "limit" and not asks)
        parks = asks or attempts.get(task, 0) >= caps.attempts
        return Counters(
            iterations=self.iterations + 1,
            dollars=self.dollars + (record.cost.usd if record.cost else 0),
            failures=failures,
            limits=self.limits + 1 if status == "limit" else 0,
            attempts=attempts,
            skipped={**self.skipped, task: record} if parks else self.skipped,
        )

    def steered(self) -> "Counters":
        """Steering may be the answer that a skipped task was waiting for."""
        asked = [
            task for task, last in self.skipped.items() if last.status in ("blocked", "decide")
        ]
        return self._replace(
            skipped={task: last for task, last in self.skipped.items() if task not in asked},
            attempts={task: spent for task, spent in self.attempts.items() if task not in asked},
        )


def reset_time(failure: Failure | None, counters: Counters, now: float) -> float | None:
    """When to try again after a limit; None if waiting will not help."""
    if failure is None or failure.kind not in ("usage_limit", "rate_limit"):
        return None
    back_off = now + _FIRST_BACK_OFF * 2 ** min(counters.limits - 1, 6)
    if failure.resets_at is None:
        return back_off if failure.kind == "rate_limit" else None
    # A reset that has passed, again and again, says that the two clocks differ.
    return failure.resets_at + 1 if failure.resets_at > now or counters.limits == 1 else back_off


def stopped_by_iteration(
    record: Record,
    failure: Failure | None,
    counters: Counters,
    settings: Settings,
    now: float,
    end: float,
) -> RunEnd | None:
    """`end` is when the hour cap falls."""
    said = f"{record.task}: {record.reason}"
    if record.status in ("blocked", "decide") and not settings.keep_going:
        return _asks(record.status, [said])
    if failure and failure.kind == "auth":
        return RunEnd(StopReason.ERROR, f"{record.agent} cannot log in: {record.reason}")
    if record.status != "limit":
        return None
    if failure and failure.kind == "budget":
        return _dollar_cap(counters, settings.caps)
    reset = reset_time(failure, counters, now)
    if reset is not None and reset >= end:
        return RunEnd(
            StopReason.LIMIT, f"{said}\nIt resets at {iso_utc(reset)}, after the hour cap."
        )
    caps = settings.caps
    gives_up = (
        reset is None or counters.limits >= caps.failures or counters.iterations >= caps.iterations
    )
    return RunEnd(StopReason.LIMIT, said) if gives_up else None


def stopped_by_caps(counters: Counters, caps: Caps, now: float, end: float) -> RunEnd | None:
    if counters.failures >= caps.failures:
        failures = counted(counters.failures, "iteration")
        return RunEnd(StopReason.KEPT_FAILING, f"{failures} in a row made no progress")
    if counters.dollars >= caps.dollars:
        return _dollar_cap(counters, caps)
    if now >= end:
        return RunEnd(
            StopReason.HOUR_CAP, f"the cap of {format_duration(caps.hours * 3600)} has passed"
        )
    if counters.iterations >= caps.iterations:
        return RunEnd(StopReason.ITERATION_CAP, counted(caps.iterations, "iteration"))
    return None


def nothing_to_start(counters: Counters, wanted: Sequence[Task]) -> RunEnd:
    """Why no task can start, though some are wanted."""
    skipped = [counters.skipped[task.id] for task in wanted if task.id in counters.skipped]
    for status in ("decide", "blocked"):
        if said := [f"{last.task}: {last.reason}" for last in skipped if last.status == status]:
            return _asks(status, said)
    if skipped:
        failed = (
            f"{last.task}, after {counted(counters.attempts[last.task], 'attempt')}: {last.reason}"
            for last in skipped
        )
        return RunEnd(StopReason.KEPT_FAILING, "\n".join(failed))
    ids = listed([task.id for task in wanted])
    return RunEnd(
        StopReason.BLOCKED, f"what is left is marked blocked, or waits for a task that is: {ids}"
    )


def _asks(status: str, said: list[str]) -> RunEnd:
    way = 'Answer with `gitaudit steer "…"`' if status == "decide" else "Clear the way"
    return RunEnd(StopReason(status), "\n".join([*said, f"{way}, then run again."]))


def _dollar_cap(counters: Counters, caps: Caps) -> RunEnd:
    return RunEnd(
        StopReason.DOLLAR_CAP, f"${counters.dollars:,.2f} spent, and the cap is ${caps.dollars:,g}"
    )
