"""`gitaudit commit`: records an iteration that was made outside `gitaudit run`."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from gitaudit import __version__
from gitaudit.agents.events import Outcome
from gitaudit.commits.create import Refused, land_commit
from gitaudit.commits.user_commit import check_can_commit
from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.config.loop_toml import Settings, settings_at
from gitaudit.gate.policy import Policy, policy_at
from gitaudit.git.diff import tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.hooks import without_hooks
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import MAX_FILE_BYTES, Snapshot, check_out, reset_index, take_snapshot
from gitaudit.git.worktree import refresh_index
from gitaudit.git.write import set_entries
from gitaudit.history.query import next_iteration_number
from gitaudit.leaks.known import KnownSecrets
from gitaudit.log.worktree import check_log_is_text
from gitaudit.loop import preflight
from gitaudit.loop.iteration.checks import CheckSetup
from gitaudit.loop.iteration.collect_changes import Changes, collect_changes, without_changes
from gitaudit.loop.iteration.commit import (
    Attempt,
    IterationCommit,
    build_record,
    create_iteration_commit,
)
from gitaudit.loop.iteration.log_entry import EntryData, Summary
from gitaudit.loop.iteration.staged import check_index, index_snapshot, tick_unstaged_list
from gitaudit.loop.iteration.validate import Candidate, Validated, validate
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.workspace.backup import backed_up
from gitaudit.loop.workspace.journal import read_journal
from gitaudit.loop.workspace.left_out import check_left_out
from gitaudit.loop.workspace.store import StateStore
from gitaudit.loop.workspace.swap import Swap
from gitaudit.loop.workspace.unstaged import only_staged, put_back
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.record import Cost, FreshCheck, IterationStatus, Record, Stop, StopReason
from gitaudit.runs import folders, lock
from gitaudit.runs.confirmation import SANDBOX, require_confirmed
from gitaudit.runs.lock import require_no_loop
from gitaudit.runs.stopping import Interrupts
from gitaudit.sandbox.wrapper import Sandbox, open_project_sandbox
from gitaudit.tasks import Task
from gitaudit.tasks.load import find_tasks, task_lists
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line

_RUN_NAME = re.compile(r"\w(?:[\w-]|\.(?=\w)){0,99}", re.ASCII)
_MAX_DETAIL_LINES = 20


class ManualIteration(NamedTuple):
    """The iteration as the options of `gitaudit commit` describe it."""

    task: str
    status: IterationStatus
    agent: str
    summary: Summary
    title: str | None = None
    reason: str | None = None
    model: str | None = None
    cost: float | None = None
    duration: float = 0
    run: str | None = None
    harness: str | None = None
    tasks_path: str | None = None
    staged: bool = False
    leave_out: tuple[str, ...] = ()


class ManualCommit(NamedTuple):
    id: str
    record: Record
    new_files: list[str]
    """The files that it adds to the repository."""


def commit_iteration(
    repo: Repo, given: ManualIteration, tell: Callable[[str], None] = lambda _: None
) -> ManualCommit:
    """Commit the iteration. `tell` gets what the user should know meanwhile.

    On a refusal or a failed check, nothing is committed and the work stays in the files.
    """
    if given.run and not _RUN_NAME.fullmatch(given.run):
        raise GitauditError(f"{given.run!r} cannot name a run", "Use letters, digits and -.")
    repo = without_hooks(repo)  # the agent may have edited what they run
    require_no_loop(repo)
    run = given.run or _new_run(repo)
    with lock.claim(repo.git_dir, run=run, root=repo.root, common_dir=repo.common_dir):
        if crashed := read_journal(StateStore(repo.git_dir)):
            raise GitauditError(
                f"run {crashed.run} {'stopped' if crashed.stopped else 'died'} here, "
                "and its work is not recorded yet",
                "`gitaudit run` recovers it.",
            )
        if notes := Swap(repo).recover():
            raise GitauditError(notes[0], "Look at `git status`, then run this again.")
        for note in put_back(repo, StateStore(repo.git_dir)):
            tell(note)
        check_can_commit(repo)
        if given.staged:
            check_index(repo)
        if not (given.staged and given.status == "done"):
            return _commit(repo, given, run)
        with only_staged(repo, tell) as unstaged:
            made = _commit(repo, given, run)
        if unstaged and made.record.source:
            tick_unstaged_list(repo, made.record.source, made.record.task, unstaged)
        return made


def _commit(repo: Repo, given: ManualIteration, run: str) -> ManualCommit:
    base = preflight.head_of(repo)
    policy = policy_at(repo, base)
    settings = settings_at(repo, base)
    log = policy.config.log
    signing = preflight.checked_signing(repo, policy, given.agent)
    backlog, task = _find_task(repo, given, settings)
    check_log_is_text(repo.objects.blob(f"{base}:{log.path}"), log)

    secrets = KnownSecrets()
    secrets.read_ignored_files(repo)
    if given.staged:
        found = index_snapshot(repo, base)
    else:
        found = take_snapshot(repo, base, new_submodules=True, max_bytes=MAX_FILE_BYTES)
    changes = collect_changes(repo, policy, base, found)
    sandbox = Sandbox()  # none, unless checks and generators are run
    notes: list[str] = []
    if given.status == "done":
        notes += check_left_out(repo, found, log.path, given.leave_out)
        _require_committable(given, found, changes)
        require_confirmed(repo, base, SANDBOX)
        sandbox = open_project_sandbox(repo, settings, policy.config)
        with backed_up(repo, run, notes.append):
            result, tree = _validate(
                CheckSetup(repo, settings, sandbox), policy, base, found, secrets, given.summary
            )
    else:
        _require_log_intact(changes, log.path)
        result = Result(given.status)
        tree = found.tree
    code = without_changes(repo, tree, changes.log)

    task_list = backlog.tasks if backlog and task.path else None
    attempt = _attempt(repo, given, run, task.id, task_list.path if task_list else None)
    attempt = attempt._replace(
        sandbox=sandbox.kind,
        withheld=sandbox.secrets.withheld(),
        refused_hosts=sandbox.take_refused_hosts(),
    )
    record = build_record(attempt, result._replace(reason=given.reason))
    if not result.done and code != repo.objects.commit(base).tree:
        message = f"Work on {task.id} that has not landed"
        record = record._replace(kept=keep_tree(repo, record.attempt_ref, code, [base], message))
    tasks_left = len(backlog.tasks_after(record).left) if backlog else 0
    record = record._replace(stop=Stop(StopReason.RECORDED, tasks_left))
    if result.done and settings.checks:
        record = record._replace(fresh_check=FreshCheck("skipped", "`gitaudit commit` made it"))

    entry = EntryData(
        harness=given.harness or f"gitaudit {__version__} commit",
        title=given.title or task.title,
        summary=given.summary,
        notes=notes,
        appended=changes.appended,
    )
    ticks = task_list.ticked(task) if task_list else {}
    commit = create_iteration_commit(
        repo, signing, log, record, entry, base=base, code=code, ticks=ticks
    )
    _land(repo, commit, record)
    new_files = [change.path for change in tree_changes(repo, base, code) if not change.old]
    return ManualCommit(commit.id, record, new_files if result.done else [])


def _find_task(
    repo: Repo, given: ManualIteration, settings: Settings
) -> tuple[Backlog | None, Task]:
    """Return the task list, if there is one, and the task.

    A task that is on no list needs a title, or a mistyped id would leave the real task unticked.
    """
    path = given.tasks_path or settings.tasks
    if not path and task_lists(repo.root):
        path = find_tasks(repo.root)
    backlog = Backlog(repo, path) if path else None
    try:
        if backlog:
            return backlog, backlog.tasks.named(given.task)
        raise GitauditError(f"there is no task list that {given.task} could be in")
    except GitauditError as error:
        if not given.title:
            error.hint = f"{error.hint}\nFor work that is on no list, give --title.".strip()
            raise
    return backlog, Task(one_line(given.task, 80), given.title)


def _require_committable(given: ManualIteration, found: Snapshot, changes: Changes) -> None:
    if changes.violations:
        raise Refused(changes.violations)
    if changes.problem:
        raise _not_committed(changes.problem)
    if found.changes == changes.log and not given.reason:
        hint = "If the task needed no change, say why with --reason."
        if given.staged:
            raise GitauditError("nothing is staged", f"Stage the work with `git add`. {hint}")
        raise GitauditError("nothing has changed", hint)


def _require_log_intact(changes: Changes, log_path: str) -> None:
    """Refuse an edit to the log: the commit rewrites that file, whatever its status."""
    # A log that is too large to read gives a violation with no path.
    if violations := [found for found in changes.violations if found.path in (log_path, None)]:
        raise Refused(violations)


def _validate(
    setup: CheckSetup,
    policy: Policy,
    base: str,
    found: Snapshot,
    secrets: KnownSecrets,
    summary: Summary,
) -> Validated:
    paths = [change.path for change in found.changes]
    task_files = [setup.settings.tasks] if setup.settings.tasks else []
    candidate = Candidate(base, found.tree, paths, summary.tests_changed, task_files)

    def snapshot() -> str:
        """Return the work with what the generators wrote, and nothing else from the files."""
        files = take_snapshot(setup.repo, base, new_submodules=True, max_bytes=MAX_FILE_BYTES).tree
        generated = {
            change.path: change.new
            for change in tree_changes(setup.repo, found.tree, files)
            if change.path == LOCK_PATH or policy.group_of(change.path)
        }
        return with_entries(setup.repo, found.tree, generated)

    # A signal must not end the process while a replay has the old tests in the user's files.
    interrupts = Interrupts(str(StateStore(setup.repo.git_dir).temporary))
    with interrupts.catching():
        setup = replace(setup, should_stop=interrupts.now)
        validated = validate(setup, policy.config, candidate, secrets, snapshot)
    if interrupts.signal:
        raise KeyboardInterrupt
    if validated.result.replay and not validated.result.done:
        advice = "Fix the code or, if the tests had to change, say why with --tests-changed WHY."
        raise _not_committed(validated.result._replace(advice=advice))
    if not validated.result.done:
        error = _not_committed(validated.result)
        if validated.result.status == "failed":
            error.hint = f"{error.hint}\n{setup.sandbox.advice()}".strip()
        raise error
    return validated


def _not_committed(result: Result) -> GitauditError:
    detail = result.excerpt(_MAX_DETAIL_LINES)
    return GitauditError(
        "\n".join([mask_secrets(f"not committed: {result.reason}"), *detail]),
        f"{result.advice or 'Fix that.'}\n"
        f"Or record the attempt, with --status {result.status} --reason TEXT.",
        EXIT_VIOLATIONS,
    )


def _attempt(
    repo: Repo, given: ManualIteration, run: str, task_id: str, task_list: str | None
) -> Attempt:
    cost = None if given.cost is None else Cost(given.cost)
    return Attempt(
        run=run,
        iteration=next_iteration_number(repo, "HEAD", run) if given.run else 1,
        task=task_id,
        source=task_list,
        agent=given.agent,
        started=time.time() - given.duration,
        outcome=Outcome(model=given.model, cost=cost),
        duration=given.duration,
    )


def _land(repo: Repo, commit: IterationCommit, record: Record) -> None:
    """Move HEAD, and write the log and the tick. Work that is not done stays as it was staged."""
    land_commit(repo, commit.id, reason=f"{record.task} {record.status}")
    check_out(repo, commit.files)
    if record.status == "done":
        reset_index(repo, commit.id)
    else:
        set_entries(repo, commit.files)
    refresh_index(repo)


def _new_run(repo: Repo) -> str:
    run = folders.create_run(repo.common_dir)
    with suppress(OSError):  # only the id is needed: there are no events or transcripts to keep
        os.rmdir(folders.run_folder(repo.common_dir, run))
    return run
