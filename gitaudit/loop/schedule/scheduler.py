"""Decides what follows an iteration. It decides before the commit, which records any stop."""

import time
from collections import Counter
from typing import NamedTuple

from gitaudit.agents.events import Failure
from gitaudit.config.loop_toml import Settings
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.schedule.caps import (
    Counters,
    RunEnd,
    nothing_to_start,
    stopped_by_caps,
    stopped_by_iteration,
    stopped_by_provider,
)
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.lineup import Lineup, Turn
from gitaudit.record import Record, StopReason
from gitaudit.runs.stopping import Interrupts
from gitaudit.tasks import Task, TaskList
from gitaudit.util.text import counted, listed

REVIEW_FIRST = "Decide on the night's work with `gitaudit review`, then run again."


class NextTask(NamedTuple):
    task: Task
    turn: Turn


class Scheduler(NamedTuple):
    backlog: Backlog
    settings: Settings
    interrupts: Interrupts
    shared: SharedBranch | None
    deadline: float
    """When the hour cap is reached."""
    lineup: Lineup

    def what_next(
        self,
        counters: Counters,
        tasks: TaskList,
        record: Record | None = None,
        failure: Failure | None = None,
    ) -> NextTask | RunEnd:
        """Return the task that follows the iteration `record`, or why the run ends.

        On a shared branch, the task is claimed too.
        """
        now = time.time()
        if not (remaining := self.backlog.remaining(tasks)):
            return self._all_done(counters, tasks)
        if record and (end := stopped_by_iteration(record, failure, counters, self.settings)):
            return end
        turn = self.lineup.next_turn(now)
        if record and record.status == "limit" and not self.interrupts.soon():
            caps = self.settings.caps
            back_at = turn.not_before
            if end := stopped_by_provider(
                record, self.lineup, back_at, counters, caps, self.deadline
            ):
                return end
        if self.interrupts.soon():
            return self.requested_stop()
        if not self.backlog.next_task(tasks, counters.skipped):
            return nothing_to_start(counters, remaining)
        if end := stopped_by_caps(counters, self.settings.caps, now, self.deadline):
            return end
        taken: list[str] = []
        while task := self.backlog.next_task(tasks, {*counters.skipped, *taken}):
            if not self.shared or self.shared.claim(task.id):
                return NextTask(task, turn)
            taken.append(task.id)
        return RunEnd(StopReason.CLAIMED_ELSEWHERE, f"other loops are working on {listed(taken)}")

    def requested_stop(self) -> RunEnd:
        """Return the end of a run that got a signal or a `gitaudit stop`."""
        reason = StopReason.INTERRUPTED if self.interrupts.signal else StopReason.STOPPED
        return RunEnd(reason, self.interrupts.cause.removeprefix("stopped "))

    def _all_done(self, counters: Counters, tasks: TaskList) -> RunEnd:
        if reasons := self.backlog.out_of_reach:
            return RunEnd(StopReason.BLOCKED, "\n".join([*reasons, REVIEW_FIRST]))
        total = len(self.backlog.named) or sum(task.state == "done" for task in tasks.tasks)
        aside = Counter(task.state for task in tasks.tasks if task.state != "done")
        if self.backlog.named:
            aside.clear()
        is_all = total > 1 and not aside
        message = f"all {total:,} tasks are done" if is_all else f"{counted(total, 'task')} done"
        if not counters.iterations:
            message += " already"
        if aside:
            counts = " and ".join(f"{count:,} {state}" for state, count in sorted(aside.items()))
            message += f", with {counts} left aside"
        unticked = [task.id for task in tasks.tasks if task.open_steps]
        if unticked and not self.backlog.named:
            message += f"; steps are still open below the tick of {listed(unticked)}"
        return RunEnd(StopReason.COMPLETE, message)
