"""Pushes an iteration's commit to a branch that other loops are pushing to as well."""

import time

from gitaudit.git.cherry_pick import cherry_pick
from gitaudit.git.remote import Pushed, Unreachable
from gitaudit.loop.iteration.pending import Committed, PendingIteration
from gitaudit.loop.result import Result, conflict_result
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.sync import fast_forward, push_refused, with_retry
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError

MAX_PUSHES = 100
_PUSHES_ON_ONE_TIP = 3
_PAUSE_SECONDS = 0.2


def push_until_accepted(
    iteration: PendingIteration, shared: SharedBranch, result: Result
) -> tuple[Committed, str]:
    """Rebase, validate, commit and push until a push is accepted.

    Returns the accepted commit and the remote's tip, which may be a later commit.
    """
    context = iteration.context
    pushed_before = _commits_before_crash(iteration)
    code = None  # the validated tree, while the tip stays the same
    rejections = 0
    rejection_message = ""
    for _ in range(MAX_PUSHES):
        tip = with_retry(context, shared.fetch) or iteration.journal.base
        if tip != iteration.journal.base:
            for earlier in pushed_before:  # a push can arrive and still be reported as failed
                if context.repo.is_ancestor(earlier.commit, tip):
                    return earlier, tip
            result = _rebase(iteration, tip, result)
            code = None
            rejections = 0
        elif rejections >= _PUSHES_ON_ONE_TIP:  # nobody else pushed, so the host objects
            if not result.done:
                raise push_refused(context, rejection_message)
            reason = f"{context.remote} refused the commit"
            result = Result("refused", reason, rejection_message).with_checks_of(result)
            rejections = 0
        result = _check_claim(iteration, shared, result)
        if code is None:
            result, code = iteration.validate(result)
        committed = iteration.commit(result, code)
        pushed_before.append(committed)
        result = committed.result
        accepted, rejection_message = _push(shared, committed)
        if accepted:
            return committed, committed.commit
        # The first retry has no pause: a loop that paused after losing a race would lose again.
        time.sleep(_PAUSE_SECONDS * rejections)
        rejections += 1
    raise GitauditError(
        f"{context.remote} moved {MAX_PUSHES} times before {iteration.journal.task} could land",
        "Run fewer loops on it, or make the checks quicker. The work is kept for the next run.",
    )


def _commits_before_crash(iteration: PendingIteration) -> list[Committed]:
    """Return the commits that a crashed loop made for this iteration. One may still arrive."""
    objects = iteration.context.repo.objects
    commits = []
    for commit in iteration.journal.landings:
        if objects.read(commit):
            (record,) = parse_records(objects.commit(commit).message).records
            decision = iteration.decide(record)
            commits.append(Committed(commit, record, Result(record.status), decision))
    return commits


def _rebase(iteration: PendingIteration, tip: str, result: Result) -> Result:
    """Move to the remote's tip, apply done work there, and return the result after that."""
    context = iteration.context
    iteration.keep_work()
    with context.workspace.watch(iteration.journal).exclusively():
        iteration.add_notes(context.workspace.keep_late_changes(iteration.journal))
        fast_forward(context, iteration.journal.base, tip)
    iteration.save(iteration.journal._replace(base=tip))
    if not result.done:
        return result
    task = context.backlog.find(iteration.journal.task)
    if task is None or task.state == "done":
        return Result("unfinished", f"the task was done or removed on {context.remote} meanwhile")
    work = iteration.work
    tree, conflicts = cherry_pick(context.repo, work.base, work.tree, tip)
    iteration.save(iteration.journal._replace(work=work._replace(base=tip, tree=tree)))
    return conflict_result(conflicts, str(context.remote)) if conflicts else result


def _check_claim(iteration: PendingIteration, shared: SharedBranch, result: Result) -> Result:
    """Return `result`, or unfinished if it is done but another loop now holds the task."""
    task = iteration.journal.task
    if result.done and not with_retry(iteration.context, lambda: shared.claim(task)):
        return Result("unfinished", f"the claim expired, and run {shared.holder(task)} took it")
    return result


def _push(shared: SharedBranch, committed: Committed) -> Pushed:
    """Push the commit, and release the task's claim unless the next iteration retries it."""
    task = committed.record.task
    after = committed.decision.after
    retries_task = isinstance(after, NextTask) and after.task.id == task
    try:
        return shared.push(committed.commit, None if retries_task else task)
    except Unreachable as error:  # the next fetch waits for the remote
        return Pushed(False, error.message)
