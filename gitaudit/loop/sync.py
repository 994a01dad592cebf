"""Keeps a run's branch in sync with its remote."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from gitaudit.gate.policy import policy_at
from gitaudit.git.remote import Unreachable
from gitaudit.git.status import dirty_error, read_status
from gitaudit.leaks.scan import find_leaks_in_history
from gitaudit.loop.context import Context
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.workspace.person import PersonAtWork
from gitaudit.loop.workspace.store import CLAIMANT
from gitaudit.record import Record, StopReason
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets

T = TypeVar("T")
_FIRST_PAUSE = 0.5
_MAX_PAUSE = 30.0
_MAX_CLAIM_POLL = 10.0
_MAX_TRIES = 10


def with_retry(context: Context, action: Callable[[], T]) -> T:
    """Call `action`, and retry while the remote is unreachable, for as long as a claim lasts."""
    give_up_at = time.time() + context.settings.push.claim_expires
    pause = _FIRST_PAUSE
    while True:
        try:
            return action()
        except Unreachable as error:
            retry_at = time.time() + pause
            pause = min(pause * 2, _MAX_PAUSE)
            if retry_at > give_up_at or not context.waits_for_remote:
                raise
            context.events.emit("waiting", reason=error.message, until=retry_at)
            if not context.interrupts.sleep_until(retry_at):
                raise


def fast_forward(context: Context, base: str, tip: str) -> None:
    """Move the branch and the files to the remote's `tip`. Keep any uncommitted work first."""
    if not context.repo.is_ancestor(base, tip):
        remote = context.remote
        assert remote
        raise GitauditError(
            f"{context.branch} and {remote} each have commits that the other lacks",
            f"Run `git pull --rebase {remote.name} {remote.branch}`, then run again.",
        )
    context.workspace.tree.advance(context.branch, base, tip, f"follow {context.remote}")
    context.state.tip = tip
    context.state.policy = policy_at(context.repo, tip)
    context.backlog.read_new_commits(base, tip)


def catch_up(context: Context, shared: SharedBranch) -> bool:
    """Pull or push until the branch equals the remote's; return whether the local one moved."""
    for _ in range(_MAX_TRIES):
        tip = with_retry(context, shared.fetch)
        if not context.is_at_tip():
            raise PersonAtWork("moved HEAD")
        head = context.state.tip
        if tip == head:
            return False
        if tip and not context.repo.is_ancestor(tip, head):
            context.workspace.steering.collect_file(head)
            if (status := read_status(context.repo)).dirty:
                raise dirty_error(context.repo.root, status.dirty)
            context.workspace.tree.load_index(status.ignored)
            fast_forward(context, head, tip)
            return True
        if (pushed := shared.push(head)).ok:
            return False
        if shared.fetch() == tip:  # so the push did not just lose a race
            break
    raise push_refused(context, pushed.message)


def release_old_claims(context: Context, shared: SharedBranch) -> None:
    """Release the claims and the turn that this work tree's last run left, before they expire."""
    if last_run := context.workspace.store.read(CLAIMANT):
        shared.release(run=last_run)
        shared.queue.drop(last_run)
    context.workspace.store.write(CLAIMANT, context.run)


def first_free_task(context: Context, shared: SharedBranch) -> NextTask | RunEnd:
    """Claim a task. If other loops hold all that are left, wait: a claim may yet expire."""
    pause = min(context.settings.push.claim_expires / 10, _MAX_CLAIM_POLL)
    last_message = None

    def choose() -> NextTask | RunEnd:
        return context.scheduler.what_next(context.state.counters, context.backlog.tasks)

    while True:
        choice = with_retry(context, choose)
        # The claim may have been free only because the task has just been done.
        if catch_up(context, shared):
            context.emit_task_counts()
            if with_retry(context, choose) != choice:
                continue
        if isinstance(choice, NextTask) or choice.reason != StopReason.CLAIMED_ELSEWHERE:
            shared.release(except_task=choice.task.id if isinstance(choice, NextTask) else None)
            return choice
        shared.release()
        if choice.message != last_message:
            last_message = choice.message
            context.events.emit("waiting", reason=choice.message)
        context.interrupts.sleep_until(time.time() + pause)


def push_iteration(context: Context, commit: str, record: Record) -> None:
    """Push a landed commit to the run's own branch, and its kept work if that was asked for."""
    if not (remote := context.remote):
        return
    # Only the last push is retried: the next one carries any earlier commit too.
    is_last = record.stop is not None
    if not context.shared:
        context.state.push_error = _try_push(context, f"{commit}:{remote.ref}", retry=is_last)
    if not (record.kept and context.settings.push.kept):
        return
    if leaks := find_leaks_in_history(context.repo, context.secrets, commit, record.kept):
        context.warn([f"{record.attempt_ref} is not pushed: {leaks[0]}."])
    else:
        _try_push(context, f"+{record.kept}:{record.attempt_ref}", retry=is_last)


def with_push_error(context: Context, ending: RunEnd) -> RunEnd:
    """Return `ending` with any failure of the last push, which makes a complete run an error."""
    if not (context.state.push_error and (remote := context.remote)):
        return ending
    hint = f"Fix that, then run `git push {remote.name} {context.branch}:{remote.ref}`."
    reason = StopReason.ERROR if ending.reason is StopReason.COMPLETE else ending.reason
    return RunEnd(reason, "\n".join([ending.message, context.state.push_error, hint]))


def _try_push(context: Context, refspec: str, *, retry: bool) -> str | None:
    """Push, and return None; or warn, and return why the push failed."""
    assert context.remote
    push = partial(context.remote.push, [refspec])
    try:
        pushed = with_retry(context, push) if retry else push()
        if pushed.ok:
            return None
        problem = f"{context.remote.name} refused {refspec.partition(':')[2]}: {pushed.message}"
    except Unreachable as error:
        problem = f"Not pushed: {error.message}"
    context.warn([problem])
    return mask_secrets(problem)


def push_refused(context: Context, host_message: str) -> GitauditError:
    return GitauditError(
        f"the push to {context.remote} was refused:\n{host_message}",
        "Fix that and run again; no work is lost.\n"
        "Without --branch, a run pushes to a branch of its own.",
    )
