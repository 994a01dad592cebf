"""Records one iteration that an agent or a loop made outside `gitaudit run`."""

import os
import re
import time
from contextlib import suppress
from typing import NamedTuple

from gitaudit import __version__
from gitaudit.commits.user_commit import Refused, check_can_commit
from gitaudit.config.loop_toml import Settings, settings_at
from gitaudit.gate.policy import Policy, policy_at
from gitaudit.gate.staged import judge_work
from gitaudit.git.diff import tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import check_out, snapshot
from gitaudit.git.write import set_entries
from gitaudit.log.rotation import added_text
from gitaudit.log.worktree import check_log_is_text
from gitaudit.loop import preflight
from gitaudit.loop.iteration.checks import run_checks
from gitaudit.loop.iteration.collect_changes import standing_violations
from gitaudit.loop.iteration.commit import make_commit
from gitaudit.loop.iteration.log_entry import Story, Words
from gitaudit.loop.iteration.validate import regenerate_stale
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.workspace.journal import read_journal
from gitaudit.loop.workspace.store import StateStore
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.record import Cost, Record, Stop, parse_records
from gitaudit.runs import folders, lock
from gitaudit.runs.lock import require_no_loop
from gitaudit.sandbox.wrapper import open_sandbox
from gitaudit.tasks import Task
from gitaudit.tasks.find import find_tasks, task_lists
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.text import one_line

STOP_REASON = "recorded"


class Account(NamedTuple):
    """What the caller says of its iteration."""

    task: str
    status: str
    agent: str
    words: Words
    title: str | None = None
    reason: str | None = None
    model: str | None = None
    cost: float | None = None
    duration: float = 0
    run: str | None = None
    harness: str | None = None
    tasks_path: str | None = None


def record_outside(repo: Repo, account: Account) -> tuple[str, Record]:
    """The new commit and its record. If it is refused, HEAD stays and no work is touched."""
    if account.run and not re.fullmatch(r"\w(?:[\w-]|\.(?=\w)){0,99}", account.run, re.ASCII):
        raise GitauditError(f"{account.run!r} cannot name a run", "Use letters, digits and -.")
    require_no_loop(repo)
    run = account.run or _new_run(repo)
    with lock.claim(repo.git_dir, run=run, root=repo.root, common_dir=repo.common_dir):
        if crashed := read_journal(StateStore(repo.git_dir)):
            raise GitauditError(
                f"run {crashed.run} died here, and its work is not on the record yet",
                "`gitaudit run` recovers it.",
            )
        check_can_commit(repo)
        return _record(repo, account, run)


def _record(repo: Repo, account: Account, run: str) -> tuple[str, Record]:
    base, done = preflight.head_of(repo), account.status == "done"
    policy, settings = policy_at(repo, base), settings_at(repo, base)
    signing = preflight.checked_signing(repo, policy, account.agent)
    backlog, task = _find_task(repo, account, settings)
    tree, log = snapshot(repo), policy.config.log
    check_log_is_text(repo.objects.blob(f"{base}:{log.path}"), log)
    # The log is written afresh below, so an edit to it would be lost whatever the status.
    violations = (
        standing_violations(repo, policy, base, tree) if done else judge_work(repo, base, tree)
    )
    if violations := [found for found in violations if done or found.path == log.path]:
        raise Refused(violations)
    result = Result(account.status, account.reason)
    if done:
        proven, tree = _prove(repo, policy, settings, account, base, tree)
        result = result._replace(checks=proven.checks)
    logged = [change for change in tree_changes(repo, base, tree) if change.path == log.path]
    code = with_entries(repo, tree, {change.path: change.old for change in logged})
    record = Record(
        run=run,
        iteration=_next_number(repo, base, run) if account.run else 1,
        task=task.id,
        status=account.status,
        agent=account.agent,
        started=time.time() - account.duration,
        duration=account.duration,
        source=backlog.tasks.path if backlog and task.path else None,
        model=account.model,
        cost=None if account.cost is None else Cost(account.cost),
        checks=result.checks,
        reason=result.reason,
    )
    if not done and code != repo.objects.commit(base).tree:
        message = f"Work on {task.id} that has not landed"
        record = record._replace(kept=keep_tree(repo, record.attempt_ref, code, [base], message))
    record = record._replace(
        stop=Stop(STOP_REASON, len(backlog.tasks_after(record).left) if backlog else 0)
    )
    old, new = (repo.objects.blob(f"{side}:{log.path}") for side in (base, tree))
    harness = account.harness or f"gitaudit {__version__} commit"
    story = Story(
        harness, account.title or task.title, account.words, appended=added_text(old, new, log)
    )
    ticks = backlog.tasks.ticked(task) if backlog and task.path else {}
    made = make_commit(repo, signing, log, record, story, base=base, code=code, ticks=ticks)
    if made.violations:
        raise Refused(made.violations)
    repo.run("update-ref", "-m", f"gitaudit: {task.id} {record.status}", "HEAD", made.commit, base)
    check_out(repo, made.files)
    if done:
        repo.run("read-tree", "--reset", made.commit)
    else:
        set_entries(repo, made.files)
    repo.attempt("update-index", "-q", "--refresh")
    return made.commit, record


def _find_task(repo: Repo, account: Account, settings: Settings) -> tuple[Backlog | None, Task]:
    """A task that is in no list needs a title: else a slip in an id would leave a task unticked."""
    path = account.tasks_path or settings.tasks or (task_lists(repo.root) and find_tasks(repo.root))
    backlog = Backlog(repo, path) if path else None
    try:
        if backlog:
            return backlog, backlog.tasks.named(account.task)
        raise GitauditError(f"there is no task list that {account.task} could be in")
    except GitauditError as error:
        if not account.title:
            error.hint = f"{error.hint}\nFor work that is on no list, give --title.".strip()
            raise
    return backlog, Task(one_line(account.task, 80), account.title)


def _prove(
    repo: Repo, policy: Policy, settings: Settings, account: Account, base: str, tree: str
) -> tuple[Result, str]:
    changed = [change.path for change in tree_changes(repo, base, tree)]
    if not set(changed) - {policy.config.log.path} and not account.reason:
        raise GitauditError(
            "nothing has changed", "If the task needed no change, say why with --reason."
        )
    sandbox = open_sandbox(repo, settings.sandbox)
    result = regenerate_stale(repo, policy.config, changed, sandbox, settings.caps.check_timeout)
    if result.done:
        tree = snapshot(repo)
        result = run_checks(repo.root, settings, sandbox)
    if not result.done:
        raise GitauditError(
            "\n".join([f"not committed: {result.reason}", *result.detail.splitlines()[-20:]]),
            f"{result.advice or 'Mend that.'}\n"
            f"Or record the attempt, with --status {result.status} --reason TEXT.",
            EXIT_VIOLATIONS,
        )
    return result, tree


def _new_run(repo: Repo) -> str:
    run = folders.create_run(repo.common_dir)
    with suppress(OSError):  # it has no events and no transcripts
        os.rmdir(folders.run_folder(repo.common_dir, run))
    return run


def _next_number(repo: Repo, head: str, run: str) -> int:
    grep = f"--grep=^Gitaudit-Run: {run.replace('.', '[.]')}$"
    message = repo.text("log", "-1", "--format=%B", "--basic-regexp", grep, head, "--")
    numbers = (record.iteration for record in parse_records(message).records if record.run == run)
    return max(numbers, default=0) + 1
