"""Whether a run goes on: what it has spent, what stops it, and with which exit code."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitaudit.agents.events import Failure
from gitaudit.config.loop_toml import Caps, Settings
from gitaudit.record import Record
from gitaudit.tasks import Task
from gitaudit.util.errors import EXIT_INTERRUPTED, EXIT_USAGE
from gitaudit.util.text import counted, listed
from gitaudit.util.times import format_duration, iso_utc

# For each reason that Gitaudit-Stop can give: the state that `status` shows, and the exit code.
_ENDINGS = {
    "complete": ("complete", 0),
    "iteration cap": ("cap", 1),
    "blocked": ("blocked", 2),
    "claimed elsewhere": ("blocked", 2),
    "decide": ("decide", 3),
    "dollar cap": ("limit", 4),
    "hour cap": ("limit", 4),
    "limit": ("limit", 4),
    "kept failing": ("error", 5),
    "error": ("error", EXIT_USAGE),
    "crashed": ("error", EXIT_USAGE),
    "stopped": ("stopped", EXIT_INTERRUPTED),
    "interrupted": ("stopped", EXIT_INTERRUPTED),
}
_FREE_STATUSES = ("limit", "interrupted")
_FIRST_BACK_OFF = 15.0


class Ending(NamedTuple):
    reason: str
    message: str = ""

    @property
    def state(self) -> str:
        return _ENDINGS[self.reason][0]

    @property
    def exit_code(self) -> int:
        return _ENDINGS[self.reason][1]


class Next(NamedTuple):
    task: Task
    not_before: float = 0
    waiting_for: str = ""


class Tally(NamedTuple):
    """What a run has used up. It is never changed in place, so a decision can be made again."""

    iterations: int = 0
    dollars: float = 0
    failures: int = 0
    """In a row, with no progress."""
    limits: int = 0
    """In a row."""
    attempts: Mapping[str, int] = {}
    parked: Mapping[str, Record] = {}
    """The tasks that this run tries no more, with the iteration that settled that."""

    def after(self, record: Record, caps: Caps, *, progressed: bool) -> "Tally":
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
        return Tally(
            iterations=self.iterations + 1,
            dollars=self.dollars + (record.cost.usd if record.cost else 0),
            failures=failures,
            limits=self.limits + 1 if status == "limit" else 0,
            attempts=attempts,
            parked={**self.parked, task: record} if parks else self.parked,
        )

    def steered(self) -> "Tally":
        """Steering may be the answer that a parked task was waiting for."""
        asked = [task for task, last in self.parked.items() if last.status in ("blocked", "decide")]
        return self._replace(
            parked={task: last for task, last in self.parked.items() if task not in asked},
            attempts={task: spent for task, spent in self.attempts.items() if task not in asked},
        )


def reset_time(failure: Failure | None, tally: Tally, now: float) -> float | None:
    """When to try again after a limit; None if waiting will not help."""
    if failure is None or failure.kind not in ("usage_limit", "rate_limit"):
        return None
    back_off = now + _FIRST_BACK_OFF * 2 ** min(tally.limits - 1, 6)
    if failure.resets_at is None:
        return back_off if failure.kind == "rate_limit" else None
    # A reset that has passed, again and again, says that the two clocks differ.
    return failure.resets_at + 1 if failure.resets_at > now or tally.limits == 1 else back_off


def stopped_by_iteration(
    record: Record,
    failure: Failure | None,
    tally: Tally,
    settings: Settings,
    now: float,
    end: float,
) -> Ending | None:
    """`end` is when the hour cap falls."""
    said = f"{record.task}: {record.reason}"
    if record.status in ("blocked", "decide") and not settings.keep_going:
        return _asks(record.status, [said])
    if failure and failure.kind == "auth":
        return Ending("error", f"{record.agent} cannot log in: {record.reason}")
    if record.status != "limit":
        return None
    if failure and failure.kind == "budget":
        return _dollar_cap(tally, settings.caps)
    reset = reset_time(failure, tally, now)
    if reset is not None and reset >= end:
        return Ending("limit", f"{said}\nIt resets at {iso_utc(reset)}, after the hour cap.")
    caps = settings.caps
    gives_up = reset is None or tally.limits >= caps.failures or tally.iterations >= caps.iterations
    return Ending("limit", said) if gives_up else None


def stopped_by_caps(tally: Tally, caps: Caps, now: float, end: float) -> Ending | None:
    if tally.failures >= caps.failures:
        failures = counted(tally.failures, "iteration")
        return Ending("kept failing", f"{failures} in a row made no progress")
    if tally.dollars >= caps.dollars:
        return _dollar_cap(tally, caps)
    if now >= end:
        return Ending("hour cap", f"the cap of {format_duration(caps.hours * 3600)} has passed")
    if tally.iterations >= caps.iterations:
        return Ending("iteration cap", counted(caps.iterations, "iteration"))
    return None


def nothing_to_start(tally: Tally, wanted: Sequence[Task]) -> Ending:
    """Why no task can start, though some are wanted."""
    parked = [tally.parked[task.id] for task in wanted if task.id in tally.parked]
    for status in ("decide", "blocked"):
        if said := [f"{last.task}: {last.reason}" for last in parked if last.status == status]:
            return _asks(status, said)
    if parked:
        failed = (
            f"{last.task}, after {counted(tally.attempts[last.task], 'attempt')}: {last.reason}"
            for last in parked
        )
        return Ending("kept failing", "\n".join(failed))
    ids = listed([task.id for task in wanted])
    return Ending("blocked", f"what is left is marked blocked, or waits for a task that is: {ids}")


def _asks(status: str, said: list[str]) -> Ending:
    way = 'Answer with `gitaudit steer "…"`' if status == "decide" else "Clear the way"
    return Ending(status, "\n".join([*said, f"{way}, then run again."]))


def _dollar_cap(tally: Tally, caps: Caps) -> Ending:
    return Ending("dollar cap", f"${tally.dollars:,.2f} spent, and the cap is ${caps.dollars:,g}")
