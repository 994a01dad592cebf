"""Puts an iteration's commit on its branch, and clears up after it."""

from gitaudit.commits.create import land_commit
from gitaudit.git.refs import delete_ref
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.pending import Committed, PendingIteration
from gitaudit.loop.iteration.shared_branch import push_until_accepted
from gitaudit.loop.result import Result
from gitaudit.loop.sync import fast_forward, push_iteration
from gitaudit.loop.workspace.journal import Journal, drop_journal
from gitaudit.record import IterationStatus

_STEERING_UNUSED = ("limit", "interrupted", "error")


def land(iteration: PendingIteration, result: Result) -> Committed:
    """Validate the work, commit it, move the branch and publish it.

    Until the branch moves, a crash leaves only the journal, from which the next run recovers.
    """
    context = iteration.context
    # A crashed run may have been on another branch than this one.
    on_this_branch = iteration.journal.branch == context.branch
    if context.shared and on_this_branch:
        committed, tip = push_until_accepted(iteration, context.shared, result)
        context.warn(context.workspace.keep_late_changes(iteration.journal))
    else:
        result, code = iteration.validate(result)
        committed = iteration.commit(result, code)
        tip = committed.commit
    journal = iteration.journal
    record = committed.record
    _move_branch(context, journal, committed, tip)
    if on_this_branch and (not committed.result.done or iteration.work.notes):
        context.warn(context.workspace.move_leftovers(journal.run, journal.iteration))
    if iteration.kept_commits and not record.kept:
        delete_ref(context.repo, journal.ref())
    close_journal(context, journal, record.status)
    if on_this_branch:
        context.backlog.add_iteration(record)
        push_iteration(context, tip, record)
    return committed


def close_journal(context: Context, journal: Journal, status: IterationStatus) -> None:
    """Drop a recorded iteration's journal, and its steering if the agent could act on that."""
    if status not in _STEERING_UNUSED:
        context.workspace.steering.discard(list(journal.steering))
    drop_journal(context.workspace.store)


def _move_branch(context: Context, journal: Journal, committed: Committed, tip: str) -> None:
    ref = f"refs/heads/{journal.branch}"
    reason = f"{committed.record.task} {committed.record.status}"
    if tip != committed.commit:  # other loops have pushed on top of it
        fast_forward(context, journal.base, tip)
    elif journal.branch == context.branch:
        with context.workspace.tree.advancing(journal.branch, journal.base, tip):
            land_commit(context.repo, tip, ref, reason)
    else:
        land_commit(context.repo, tip, ref, reason)
