"""Finds signs that an agent went round in circles."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from gitaudit.git.diff import FileChange
from gitaudit.report.model import Finding, FindingKind, Iteration, Note, Run, seconds_by_step
from gitaudit.util.text import counted, listed
from gitaudit.util.times import format_duration

MANY_ATTEMPTS = 3
SLOWING_ITERATIONS = 3
SLOWING_FACTOR = 1.5
DEBUGGING_SHARE = 0.6
WAITING_SHARE = 0.1
SECONDS_THAT_MATTER = 60
LONG_WAIT = 600
LONG_TASK = 1800


def find_thrashing(runs: Sequence[Run]) -> Iterator[Finding | Note]:
    pending, landed = _failed_attempts(runs)
    for attempts in pending.values():
        if len(attempts) >= MANY_ATTEMPTS:
            yield _repeated_attempts(attempts)
    if hard := [attempts for attempts in landed if len(attempts) >= MANY_ATTEMPTS]:
        tasks = [f"{each[-1].record.task} took {len(each)}" for each in reversed(hard)]
        yield Note(f"{counted(len(hard), 'task')} landed after several attempts: {listed(tasks)}.")
    settled = {each.commit for attempts in landed for each in attempts}
    newest = {each.task_key: each for run in runs for each in run.iterations}
    finished = {task for task, iteration in newest.items() if iteration.done}
    for run in runs:
        yield from _slowing(run, settled)
        yield from _debugging(run, finished)
        yield from _waiting(run)


def _failed_attempts(
    runs: Sequence[Run],
) -> tuple[dict[tuple[str | None, str], list[Iteration]], list[list[Iteration]]]:
    """Return the failures of each open task, and those of each landed one with its last attempt."""
    pending: dict[tuple[str | None, str], list[Iteration]] = {}
    landed = []
    for iteration in (each for run in runs for each in run.iterations):
        key = iteration.task_key
        if iteration.failed:
            pending.setdefault(key, []).append(iteration)
        elif iteration.done and key in pending:
            landed.append([*pending.pop(key), iteration])
    return pending, landed


def _repeated_attempts(attempts: Sequence[Iteration]) -> Finding:
    last = attempts[-1]
    task = last.record.task
    causes = Counter(each.record.reason or each.record.status for each in attempts)
    evidence = "; ".join(f"{count}× {cause}" for cause, count in causes.most_common(3))
    message = f"{task} took {len(attempts)} attempts and did not land"
    command = f"gitaudit show {shlex.quote(task)}"
    return Finding.about(last, FindingKind.REPEATED_ATTEMPTS, message, evidence, command)


def _slowing(run: Run, settled: Collection[str]) -> Iterator[Finding]:
    """Yield a finding for each stretch of longer attempts, unless all its tasks have landed."""
    tried = (each for each in run.iterations if each.done or each.failed)
    for done, stretch in groupby(tried, key=lambda iteration: iteration.done):
        if done:
            continue
        rising: list[Iteration] = []
        longest = rising
        for iteration in stretch:
            if rising and iteration.record.duration <= rising[-1].record.duration:
                rising = []
            rising.append(iteration)
            longest = max(longest, rising, key=len)
        if all(iteration.commit in settled for iteration in longest):
            continue
        times = [iteration.record.duration for iteration in longest]
        if len(times) >= SLOWING_ITERATIONS and times[-1] >= SLOWING_FACTOR * times[0] + 1:
            message = f"{len(times)} iterations in a row got longer, with nothing landing"
            evidence = ", then ".join(map(format_duration, times[-5:]))
            yield Finding.about(
                longest[-1], FindingKind.SLOWING, message, evidence, f"gitaudit show {run.id}"
            )


def _debugging(run: Run, landed: Collection[tuple[str | None, str]]) -> Iterator[Finding | Note]:
    """Yield a finding for a struggle on tasks that are still open, or else a note for any other."""
    open_tasks = [task for task, tries in run.tasks.items() if tries[-1].task_key not in landed]
    if findings := list(_struggles(run, open_tasks)):
        yield from findings
    else:
        yield from (Note(f"{each.message}.") for each in _struggles(run, run.tasks))


def _struggles(run: Run, tasks: Iterable[str]) -> Iterator[Finding]:
    """Yield a finding for the whole run, or else for each task long enough to judge alone."""
    repairs = {task: _repair_seconds(run.tasks[task]) for task in tasks}
    total = sum(repairs.values())
    if total >= SECONDS_THAT_MATTER and (share := _share(total, run.iterations)) >= DEBUGGING_SHARE:
        attempts = [each for task in repairs for each in run.tasks[task]]
        yield _mostly_debugging(f"Run {run.id}", attempts, share)
        return
    for task, spent in repairs.items():
        if spent >= LONG_TASK and (share := _share(spent, run.tasks[task])) >= DEBUGGING_SHARE:
            yield _mostly_debugging(task, run.tasks[task], share)


def _repair_seconds(attempts: Sequence[Iteration]) -> float:
    """Return the time in Debugging, and at most as much Testing: a slow suite is no struggle."""
    debugging = sum(_seconds_in(each, "Debugging") for each in attempts)
    return debugging + min(debugging, sum(_seconds_in(each, "Testing") for each in attempts))


def _share(seconds: float, iterations: Sequence[Iteration]) -> float:
    return seconds / sum(seconds_by_step(iterations).values())


def _mostly_debugging(what: str, iterations: Sequence[Iteration], share: float) -> Finding:
    message = f"{what} spent {share:.0%} of its time debugging and testing"
    longest = list(seconds_by_step(iterations).items())[:3]
    evidence = ", ".join(f"{step} {format_duration(seconds)}" for step, seconds in longest)
    worst = max(iterations, key=lambda each: _seconds_in(each, "Debugging"))
    return Finding.about(worst, FindingKind.DEBUGGING, message, evidence)


def _waiting(run: Run) -> Iterator[Finding]:
    # An outage that the loop waited out needs nobody, and has a note of its own.
    undisturbed = [each for each in run.iterations if not each.record.retries]
    waited = sum(_seconds_in(each, "Waiting") for each in undisturbed)
    total = sum(each.record.duration for each in run.iterations)
    if waited >= min(LONG_WAIT, max(SECONDS_THAT_MATTER, WAITING_SHARE * total)):
        worst = max(undisturbed, key=lambda each: _seconds_in(each, "Waiting"))
        message = f"Run {run.id} spent {format_duration(waited)} waiting"
        longest = format_duration(_seconds_in(worst, "Waiting"))
        yield Finding.about(
            worst, FindingKind.WAITING, message, f"{longest} of it on {worst.record.task}."
        )


def _seconds_in(iteration: Iteration, step: str) -> float:
    return (iteration.record.steps or {}).get(step, 0)


class Churn:
    """Notices a file that one run changes three times or more, back to a text that it had."""

    def __init__(self) -> None:
        self._versions: dict[str, dict[str, list[str]]] = {}
        self._seen: dict[str, int] = {}
        self._found: dict[tuple[str, str], Finding] = {}

    def add(self, iteration: Iteration, changes: Iterable[FileChange]) -> None:
        run = iteration.record.run
        if iteration.record.iteration <= self._seen.get(run, 0):  # a rebased copy
            return
        self._seen[run] = iteration.record.iteration
        files = self._versions.setdefault(run, {})
        for path, old, new in changes:
            if new is None or (old and old.id == new.id):
                continue
            versions = files.setdefault(path, [old.id if old else ""])
            versions.append(new.id)
            if len(versions) > 3 and (returns := len(versions) - len(set(versions))):
                message = f"{path} was rewritten back and forth"
                evidence = (
                    f"{len(versions) - 1} changes in one run, {returns} back to an earlier text."
                )
                command = f"git log -p {iteration.commit[:8]} -- {shlex.quote(f':/{path}')}"
                self._found[run, path] = Finding.about(
                    iteration, FindingKind.CHURN, message, evidence, command
                )

    def forget(self, run: str) -> None:
        self._versions.pop(run, None)

    @property
    def found(self) -> Iterable[Finding]:
        return self._found.values()
