"""Keeps a run in step with its remote."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from gitaudit.gate.policy import policy_at
from gitaudit.git.remote import Unreachable
from gitaudit.git.status import dirty_error, read_status
from gitaudit.loop.context import Context
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.record import Record, StopReason
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets

Answer = TypeVar("Answer")
_MAX_PAUSE = 30.0
_MAX_TRIES = 10


def with_retry(context: Context, action: Callable[[], Answer]) -> Answer:
    """Ride out a remote that is away, for as long as a claim lasts."""
    give_up, pause = time.time() + context.settings.push.claim_expires, 0.25
    while True:
        try:
            return action()
        except Unreachable as error:
            again = time.time() + (pause := min(pause * 2, _MAX_PAUSE))
            if again > give_up or not context.waits_for_remote:
                raise
            context.events.emit("waiting", reason=error.message, until=again)
            if not context.interrupts.sleep_until(again):
                raise


def fast_forward(context: Context, base: str, tip: str) -> None:
    """Go on from commits that others pushed. Whatever is in the files must be kept already."""
    if not context.repo.is_ancestor(base, tip):
        remote = context.remote
        assert remote
        raise GitauditError(
            f"{context.branch} and {remote} each have commits that the other lacks",
            f"Run `git pull --rebase {remote.name} {remote.branch}`, then run again.",
        )
    context.workspace.tree.advance(context.branch, base, tip, f"follow {context.remote}")
    context.state.policy = policy_at(context.repo, tip)
    context.backlog.read_new_commits(base, tip)


def catch_up(context: Context, shared: SharedBranch) -> bool:
    """Between iterations, level the branch with the remote's. Says whether the branch moved."""
    for _ in range(_MAX_TRIES):
        tip, head = with_retry(context, shared.fetch), context.repo.resolve("HEAD")
        assert head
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
        if shared.fetch() == tip:
            break
    raise push_refused(context, pushed.message)


def release_last_run(context: Context, shared: SharedBranch) -> None:
    """The last run in this work tree is over, so any claim that it left need not be waited out."""
    if last_run := context.workspace.store.read("claimant"):
        shared.release(run=last_run)
    context.workspace.store.write("claimant", context.run)


def first_free_task(context: Context, shared: SharedBranch) -> NextTask | RunEnd:
    """Claim a task. While other loops hold all that are left, wait: one of them may be dead."""
    pause, told = min(context.settings.push.claim_expires / 10, _MAX_PAUSE / 3), None
    while True:
        choice = with_retry(
            context,
            lambda: context.scheduler.what_next(context.state.counters, context.backlog.tasks),
        )
        # The claim may have been free only because the task has just been done.
        if catch_up(context, shared):
            context.emit_task_counts()
        elif isinstance(choice, NextTask) or choice.reason != StopReason.CLAIMED_ELSEWHERE:
            shared.release(except_task=choice.task.id if isinstance(choice, NextTask) else None)
            return choice
        else:
            shared.release()
            if told != choice.message:
                context.events.emit("waiting", reason=(told := choice.message))
            context.interrupts.sleep_until(time.time() + pause)


def push_iteration(context: Context, commit: str, record: Record) -> None:
    """After a commit has landed. A push that fails is made good by the next, if there is one."""
    if not (remote := context.remote):
        return
    if not context.shared:
        context.state.push_error = _try_push(
            context, f"{commit}:{remote.ref}", last=bool(record.stop)
        )
    if record.kept and context.settings.push.kept:
        _try_push(context, f"+{record.kept}:{record.attempt_ref}", last=bool(record.stop))


def unless_unpushed(context: Context, ending: RunEnd) -> RunEnd:
    """A run whose record no other clone can see has not ended well."""
    if not (context.state.push_error and (remote := context.remote)):
        return ending
    hint = f"Mend that, then run `git push {remote.name} {context.branch}:{remote.ref}`."
    message = "\n".join([ending.message, context.state.push_error, hint])
    return RunEnd(
        StopReason.ERROR if ending.reason == StopReason.COMPLETE else ending.reason, message
    )


def _try_push(context: Context, refspec: str, *, last: bool) -> str | None:
    """Says why it failed, if it did."""
    assert context.remote
    push = partial(context.remote.push, [refspec])
    try:
        pushed = with_retry(context, push) if last else push()
        if pushed.ok:
            return None
        problem = f"{context.remote.name} refused {refspec.partition(':')[2]}: {pushed.message}"
    except Unreachable as error:
        problem = f"Not pushed: {error.message}"
    context.warn([problem])
    return mask_secrets(problem)


def push_refused(context: Context, said: str) -> GitauditError:
    return GitauditError(
        f"the push to {context.remote} was refused:\n{said}",
        "Mend that and run again; no work is lost.\n"
        "Without --branch, a run pushes to a branch of its own.",
    )
