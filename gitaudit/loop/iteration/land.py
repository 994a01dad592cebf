"""Puts an iteration's commit on its branch, and clears up after it."""

from gitaudit.commits.create import Refused, land_commit
from gitaudit.git.checkout import list_worktrees
from gitaudit.git.index import carry_files
from gitaudit.git.operations import operation_under_way
from gitaudit.git.refs import delete_ref
from gitaudit.git.repo import GitError
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.pending import Committed, PendingIteration
from gitaudit.loop.iteration.shared_branch import push_until_accepted
from gitaudit.loop.result import Result
from gitaudit.loop.sync import fast_forward, push_iteration
from gitaudit.loop.workspace.journal import Journal, drop_journal
from gitaudit.record import IterationStatus, Record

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
    else:
        result, code = iteration.validate(result)
        committed = iteration.commit(result, code)
        tip = committed.commit
    journal = iteration.journal
    record = committed.record
    if on_this_branch:
        _move_branch_and_files(iteration, committed, tip)
    else:
        land_commit(context.repo, tip, f"refs/heads/{journal.branch}", _reflog_message(record))
    if iteration.kept_commits and not record.kept:
        delete_ref(context.repo, journal.ref())
    close_journal(context, journal, record.status)
    context.workspace.unlogged.clear()
    context.warn(context.workspace.put_back_files())
    if on_this_branch:
        context.backlog.add_iteration(record)
        push_iteration(context, tip, record)
    return committed


def land_beside_person(iteration: PendingIteration, result: Result) -> Committed | None:
    """Commit the log entry of work that is not done, and change no file but the log.

    Returns None, with the branch unmoved, if that could get in the way of what a person is doing.
    """
    context = iteration.context
    repo = context.repo
    journal = iteration.journal
    is_checked_out = repo.branch() == journal.branch
    is_elsewhere = not is_checked_out and journal.branch in list_worktrees(repo).values()
    # On a shared branch the commit must reach the remote first, and then the files must follow it.
    if context.shared or is_elsewhere or operation_under_way(repo):
        return None
    try:
        committed = iteration.commit(result, journal.base)
        if is_checked_out:
            carry_files(repo, journal.base, committed.commit)
    except (Refused, GitError):  # such as a log with uncommitted edits
        return None
    record = committed.record
    land_commit(repo, committed.commit, f"refs/heads/{journal.branch}", _reflog_message(record))
    close_journal(context, journal, record.status)
    if journal.base == context.state.tip:  # a person's commits are not the run's to publish
        push_iteration(context, committed.commit, record)
    return committed


def close_journal(context: Context, journal: Journal, status: IterationStatus) -> None:
    """Drop a recorded iteration's journal, and its steering if the agent could act on that."""
    if status not in _STEERING_UNUSED:
        context.workspace.steering.discard(list(journal.steering), task_is_done=status == "done")
    drop_journal(context.workspace.store)


def _move_branch_and_files(iteration: PendingIteration, committed: Committed, tip: str) -> None:
    context = iteration.context
    workspace = context.workspace
    journal = iteration.journal
    with workspace.watch(journal).exclusively():
        if context.shared:
            context.warn(workspace.keep_late_changes(journal))
        if tip != committed.commit:  # other loops have pushed on top of it
            fast_forward(context, journal.base, tip)
        else:
            ref = f"refs/heads/{journal.branch}"
            with workspace.tree.advancing(journal.branch, journal.base, tip):
                land_commit(context.repo, tip, ref, _reflog_message(committed.record))
        context.state.tip = tip
        if not committed.result.done or iteration.work.notes:
            context.warn(workspace.move_leftovers(journal.run, journal.iteration))


def _reflog_message(record: Record) -> str:
    return f"{record.task} {record.status}"
