"""A whole run: lock the work tree, recover from any crash, start up, and iterate to the end."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from tempfile import TemporaryDirectory

from gitaudit.config.loop_toml import Settings
from gitaudit.git.repo import Repo
from gitaudit.loop import preflight, users_list, worktree_setup, worktrees
from gitaudit.loop.carry import Start
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.iterate import iterate
from gitaudit.loop.iteration.person_stop import stop_for_person
from gitaudit.loop.iteration.recovery import record_unfinished, recover_work_tree
from gitaudit.loop.keep_awake import keep_awake
from gitaudit.loop.request import Request
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.startup import emit_run_started, list_tasks, open_context, try_checks
from gitaudit.loop.sync import catch_up, first_free_task, release_old_claims, with_push_error
from gitaudit.loop.workspace.journal import read_journal
from gitaudit.loop.workspace.person import PersonAtWork
from gitaudit.loop.workspace.store import ADVANCE, RUN
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.record import StopReason
from gitaudit.runs import folders, lock
from gitaudit.runs.events import EventLog, record_facts
from gitaudit.runs.progress import RunEvent
from gitaudit.runs.stopping import Interrupts
from gitaudit.sandbox.process_tree import watchdog
from gitaudit.util.errors import EXIT_BUG, EXIT_USAGE, GitauditError
from gitaudit.util.secrets import mask_secrets

OpenListener = Callable[[Settings, str], AbstractContextManager[Callable[[RunEvent], None]]]
"""Given the settings and the work tree, opens the listener that gets each event."""


def run_loop(
    user: Repo,
    request: Request,
    open_listener: OpenListener,
    on_ready: Callable[[str], None] | None = None,
) -> int:
    """Run the loop, and return its exit code.

    `on_ready` is called with the run's folder once every start-up check has passed.
    """
    preflight.head_of(user)
    if request.branch:
        worktrees.check_branch_name(user, request.branch)
    uses_worktree = request.worktree and not request.dry_run
    workspace = Workspace(worktrees.open_worktree(user, request) if uses_worktree else user.root)
    repo = workspace.repo
    run = folders.create_run(repo.common_dir)
    folder = folders.run_folder(repo.common_dir, run)
    interrupts = Interrupts(folder)
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, folder)
        stack.enter_context(
            lock.claim(repo.git_dir, run=run, root=repo.root, common_dir=repo.common_dir)
        )

        def open_events(settings: Settings) -> EventLog:
            events_folder = stack.enter_context(TemporaryDirectory()) if request.dry_run else folder
            listener = stack.enter_context(open_listener(settings, repo.root))
            return stack.enter_context(EventLog(events_folder, listener))

        if request.dry_run:
            preview = worktrees.preview_worktree(user, request) if request.worktree else None
            context = open_context(user, workspace, request, run, interrupts, open_events, preview)
            return _dry_run(context, preview)
        follows_a_crash = bool(workspace.store.read(RUN))
        notes = recover_work_tree(workspace, run, time.time())
        try:
            start = worktrees.bring_up_to_date(workspace, user, request) if uses_worktree else None
            context = open_context(user, workspace, request, run, interrupts, open_events)
        except GitauditError as error:
            workspace.store.remove(RUN)
            error.hint = "\n".join([*notes, error.hint]).strip()
            raise
        stack.enter_context(interrupts.catching())
        stack.enter_context(watchdog(run))
        stack.enter_context(keep_awake())
        emit_run_started(context)
        context.warn(notes)
        if start:
            _begin_from(context, start)
        code = _run_to_end(context, stack, lambda: on_ready and on_ready(folder))
    did_nothing = not (code or context.state.counters.iterations or follows_a_crash)
    if request.names and did_nothing and not on_ready:
        shutil.rmtree(folder)  # the tasks were done already; let `status` show the last real run
    return code


def _run_to_end(context: Context, stack: ExitStack, ready: Callable[[], object]) -> int:
    """Do the tasks and return the exit code. Emit `run_ended` even after an error."""

    def emit_end(ending: RunEnd, code: int) -> int:
        facts = {"state": ending.state, "stop": ending.reason, "message": ending.message}
        context.events.emit("run_ended", **facts, exit_code=code)
        return code

    try:
        try:
            context.warn(context.workspace.backup.save(context.run))
            ending = _do_tasks(context, stack, ready)
        except PersonAtWork as found:
            ending = stop_for_person(context, found)
        context.warn(context.workspace.backup.close())
        context.workspace.store.remove(RUN)
    except Exception as error:
        ending = _after_error(context, error)
        if ending.reason == StopReason.ERROR:
            fallback = EXIT_USAGE if isinstance(error, OSError) else EXIT_BUG
            emit_end(ending, error.exit_code if isinstance(error, GitauditError) else fallback)
            raise
    return emit_end(ending, ending.exit_code)


def _do_tasks(context: Context, stack: ExitStack, ready: Callable[[], object]) -> RunEnd:
    if shared := context.shared:
        catch_up(context, shared)
        release_old_claims(context, shared)
        stack.enter_context(shared.renewing())
    _record_last_run(context)
    list_tasks(context)
    if context.backlog.remaining(context.backlog.tasks):
        try_checks(context)
    context.warn(context.workspace.put_back_files())
    # What the user's own checks rewrite, before any agent has run, is routine.
    context.workspace.backup.not_restored.clear()
    ready()
    choice = _first_task(context)
    while isinstance(choice, NextTask):
        choice = iterate(context, choice)
        if shared and isinstance(choice, NextTask):
            shared.release(except_task=choice.task.id)
        elif isinstance(choice, RunEnd) and choice.reason == StopReason.CLAIMED_ELSEWHERE:
            choice = _first_task(context)
    return with_push_error(context, choice)


def _record_last_run(context: Context) -> None:
    """Record the iteration that an earlier run left in its journal, if there is one."""
    if not (journal := read_journal(context.workspace.store)):
        return
    result = Result("interrupted", journal.stopped or "the loop died in this iteration")
    reason = StopReason.ERROR if journal.stopped else StopReason.CRASHED
    if landed := record_unfinished(context, result, reason):
        record = landed.record
        kept = f"; its work is at {record.attempt_ref}" if record.kept else ""
        context.warn([f"{journal.how_it_ended()}. That iteration is now recorded{kept}."])


def _first_task(context: Context) -> NextTask | RunEnd:
    if context.shared:
        return first_free_task(context, context.shared)
    return context.scheduler.what_next(context.state.counters, context.backlog.tasks)


def _after_error(context: Context, error: Exception) -> RunEnd:
    """Return how the run ends, and try to record its iteration; or else the next run will."""
    if signal := context.interrupts.signal:  # Ctrl-C reaches the loop's own git processes too
        ending = RunEnd(StopReason.INTERRUPTED, f"by {signal}")
        result = Result("interrupted", context.interrupts.cause)
    else:
        ending = RunEnd(StopReason.ERROR, mask_secrets(str(error) or repr(error)))
        result = Result("error", ending.message)
    with suppress(GitauditError, OSError):
        workspace = Workspace(context.repo.root)  # the error may have ended its git processes
        context = replace(context, workspace=workspace, waits_for_remote=False)
        context.warn(recover_work_tree(context.workspace, context.run, context.started))
        journal = read_journal(context.workspace.store)
        if (
            journal
            and journal.run == context.run
            and (landed := record_unfinished(context, result, ending.reason))
        ):
            context.events.emit("iteration_ended", **record_facts(landed.record, landed.commit))
    return ending


def _begin_from(context: Context, start: Start) -> None:
    """Say where the run starts, and keep it from ending as complete if it cannot be."""
    context.backlog.out_of_reach = start.out_of_reach
    for note in start.notes:
        context.inform(note)
    context.warn(start.warnings)
    if start.out_of_reach:
        context.warn([f"Your list will not be finished: {', and '.join(start.out_of_reach)}."])
    else:
        tasks = context.backlog.tasks
        context.warn(users_list.task_list_warnings(context.user, tasks, context.branch))


def _dry_run(context: Context, preview: worktrees.Preview | None) -> int:
    emit_run_started(context, dry_run=True)
    journal = read_journal(context.workspace.store)
    if preview:
        _begin_from(context, preview.start)
        place = preview.place
        journal = read_journal(Workspace(place.root).store) if place.exists else None
    list_tasks(context)
    if journal:
        context.warn([f"{journal.how_it_ended()}; a run would first recover that."])
    elif preview:
        worktree_setup.rehearse(context)
    elif context.workspace.store.read(ADVANCE):
        context.inform("The checks were skipped, since a real run would start from other files.")
    else:
        context.warn(context.workspace.backup.save(context.run))
        try_checks(context, takes_steering=False)
        context.warn(context.workspace.backup.close())
    context.inform("That was a dry run: no agent was started, and nothing was committed.")
    return 0


def _remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)
