"""Pushes an iteration's commit to a branch that other loops are pushing to as well."""

import time

from gitaudit.git.cherry_pick import cherry_pick
from gitaudit.git.diff import tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.remote import Pushed, Unreachable
from gitaudit.log.layout import is_log_file
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.pending import Committed, PendingIteration
from gitaudit.loop.result import Result, conflict_result
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.schedule.turns import QueueRefused
from gitaudit.loop.sync import fast_forward, push_refused, with_retry
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, listed, one_line

MAX_PUSHES = 100
_PUSHES_ON_ONE_TIP = 3
_PUSHES_OUT_OF_TURN = 3
_PAUSE_SECONDS = 0.2


def push_until_accepted(
    iteration: PendingIteration, shared: SharedBranch, result: Result
) -> tuple[Committed, str]:
    """Wait for this loop's turn, then rebase, validate, commit and push until a push is accepted.

    Returns the accepted commit and the remote's tip, which may be a later commit.
    """
    with shared.queue.renewing():
        return _push_until_accepted(iteration, shared, result)


def _push_until_accepted(
    iteration: PendingIteration, shared: SharedBranch, result: Result
) -> tuple[Committed, str]:
    context = iteration.context
    pushed_before = _commits_before_crash(iteration)
    code = None  # the validated tree, while only the log changes under it
    rejections = 0
    rejection_message = ""
    for pushes in range(MAX_PUSHES):
        # An entry with no code holds nobody up, so it queues only if trying again is a waste.
        needs_turn = result.done or iteration.closings or pushes >= _PUSHES_OUT_OF_TURN
        if needs_turn and not _wait_for_turn(iteration, shared) and code is None:
            result = _cut_short(context, result)
        base = iteration.journal.base
        tip = with_retry(context, shared.fetch) or base
        if tip != base:
            for earlier in pushed_before:  # a push can arrive and still be reported as failed
                if context.repo.is_ancestor(earlier.commit, tip):
                    return earlier, tip
            result = _rebase(iteration, tip, result)
            code = code and _carry_over(iteration, code, base)
            rejections = 0
        elif rejections >= _PUSHES_ON_ONE_TIP:  # nobody else pushed, so the host objects
            if not result.done:
                raise push_refused(context, rejection_message)
            reason = f"{context.remote} refused the commit"
            result = Result("refused", reason, rejection_message).with_checks_of(result)
            rejections = 0
        result = _check_claim(iteration, shared, result)
        if code is None:
            if pushes and _must_end(context):
                result = _cut_short(context, result)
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
        "Something pushes there without waiting for its turn, such as a loop of an older release.\n"
        "Upgrade it or pause it. The work is kept for the next run.",
    )


def _wait_for_turn(iteration: PendingIteration, shared: SharedBranch) -> bool:
    """Wait until the loops that came first have landed. Return False if the run must end first.

    Where the remote refuses the queue, warn, and go on without it.
    """
    context = iteration.context
    announced = False
    while context.waits_for_remote and not context.interrupts.now():
        try:
            ahead = with_retry(context, shared.queue.runs_ahead)
        except QueueRefused as refusal:
            context.warn([f"Landing without a turn, since {one_line(refusal.message, 400)}"])
            return True
        if not ahead:
            return True
        if _must_end(context):
            break
        if not announced:
            announced = True
            if iteration.live:
                iteration.live.clock.enter("Committing")
            others = f"{counted(len(ahead), 'other loop')}: {listed(ahead, 2)}"
            reason = f"for its turn to land on {context.remote}, after {others}"
            context.events.emit("waiting", reason=reason)
        ask_again = time.monotonic() + shared.queue.pause(len(ahead))
        while time.monotonic() < ask_again and not _must_end(context):
            time.sleep(_PAUSE_SECONDS / 4)
    return False


def _must_end(context: Context) -> bool:
    return context.interrupts.now() or time.time() >= context.deadline


def _cut_short(context: Context, result: Result) -> Result:
    """Return the result of work that there is no time left to land."""
    if not result.done:
        return result
    if context.interrupts.now():
        return Result("interrupted", context.interrupts.cause)
    reason = f"the hour cap passed before the work could land on {context.remote}"
    return Result("unfinished", reason)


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


def _carry_over(iteration: PendingIteration, code: str, old_base: str) -> str | None:
    """Return the validated tree `code` on the new base, or None if it must be checked again.

    It need not be if only the log has changed since `old_base`. The closing check then holds too.
    """
    repo = iteration.context.repo
    log = iteration.context.state.policy.config.log
    base = iteration.journal.base
    changes = {change.path: change.new for change in tree_changes(repo, old_base, base)}
    if not all(is_log_file(path, log) for path in changes):
        return None
    carried = base if code == old_base else with_entries(repo, code, changes)
    for old_code, new_code in ((old_base, base), (code, carried)):
        if closing := iteration.closings.get((old_base, old_code)):
            iteration.closings[base, new_code] = closing
    return carried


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
