"""Decides what follows an iteration, before its commit is made: that commit must say so."""

import time

from gitaudit.agents.events import Failure
from gitaudit.loop.context import Context
from gitaudit.loop.schedule.caps import (
    Ending,
    Next,
    Tally,
    nothing_to_start,
    reset_time,
    stopped_by_caps,
    stopped_by_iteration,
)
from gitaudit.record import Record
from gitaudit.tasks import TaskList
from gitaudit.util.text import counted, listed


def what_next(
    context: Context,
    tally: Tally,
    tasks: TaskList,
    record: Record | None = None,
    failure: Failure | None = None,
) -> Next | Ending:
    """On a shared branch, the next task is claimed too."""
    backlog, settings, now = context.backlog, context.settings, time.time()
    if not (wanted := backlog.wanted(tasks)):
        total = len(backlog.named) or sum(task.state == "done" for task in tasks.tasks)
        said = f"all {total:,} tasks are done" if total > 1 else f"{counted(total, 'task')} done"
        return Ending("complete", said if tally.iterations else f"{said} already")
    if record and (
        ending := stopped_by_iteration(record, failure, tally, settings, now, context.deadline)
    ):
        return ending
    if context.interrupts.soon():
        return as_asked(context)
    if not backlog.next(tasks, tally.parked):
        return nothing_to_start(tally, wanted)
    if ending := stopped_by_caps(tally, settings.caps, now, context.deadline):
        return ending
    taken: list[str] = []
    while task := backlog.next(tasks, {*tally.parked, *taken}):
        if not context.shared or context.shared.claim(task.id):
            if record and record.status == "limit":
                return Next(task, reset_time(failure, tally, now) or 0, record.reason or "")
            return Next(task)
        taken.append(task.id)
    return Ending("claimed elsewhere", f"other loops are working on {listed(taken)}")


def as_asked(context: Context) -> Ending:
    """The end of a run that was told to stop."""
    reason = "interrupted" if context.interrupts.signal else "stopped"
    return Ending(reason, context.interrupts.cause.removeprefix("stopped "))
