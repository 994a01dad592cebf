"""The start of a run: gather and try all that it needs, then say what it will do."""

import os
from collections.abc import Callable

from gitaudit.agents.registry import PLAIN
from gitaudit.config.config_toml import PROMPT_PATH
from gitaudit.config.loop_toml import Settings, settings_at
from gitaudit.gate.policy import policy_at
from gitaudit.git.remote import Remote
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.log.worktree import check_log_is_text
from gitaudit.loop import preflight, worktrees
from gitaudit.loop.context import Context, RunState
from gitaudit.loop.iteration.checks import CheckReporter, CheckSetup, run_checks
from gitaudit.loop.iteration.prompt import read_template
from gitaudit.loop.request import Request
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.workspace.refs import agent_environment
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.runs.events import EventLog
from gitaudit.runs.stopping import Interrupts
from gitaudit.sandbox.wrapper import open_sandbox
from gitaudit.tasks import find_tasks
from gitaudit.util.text import counted, listed, one_line
from gitaudit.util.times import format_duration

_TASKS_SHOWN = 8


def open_context(
    user: Repo,
    workspace: Workspace,
    request: Request,
    run: str,
    interrupts: Interrupts,
    open_events: Callable[[Settings], EventLog],
) -> Context:
    """`user` is where the command was given. Every refusal comes before the first event."""
    repo, named = workspace.repo, request.branch
    elsewhere = repo.root != user.root
    creates = False
    if named and not elsewhere and not request.dry_run:
        creates = not worktrees.switch_to(repo, named)
    branch = named if named and (creates or request.dry_run) else preflight.current_branch(repo)
    fresh = elsewhere and worktrees.follow(repo, user, named)
    head = preflight.head_of(repo)
    settings = request.applied_to(settings_at(repo, head))
    # The user's list may not be committed yet; it is copied only once nothing can be refused.
    holder = user if fresh else repo
    backlog = Backlog(holder, settings.tasks or find_tasks(holder.root), request.names)
    if not request.dry_run or not (request.worktree or workspace.store.read("run")):
        preflight.edited_task_files(repo.root, read_status(repo), backlog.tasks)
    adapter, policy = preflight.choose_agent(settings), policy_at(repo, head)
    preflight.check_tickable(backlog.tasks, policy)
    check_log_is_text(repo.objects.blob(f"{head}:{policy.config.log.path}"), policy.config.log)
    preflight.check_command(settings, repo.root)
    workspace.steering.read_file()
    template = read_template(repo.objects.blob(f"{head}:{PROMPT_PATH}"))
    signing = preflight.checked_signing(repo, policy, adapter.name)
    sandbox = open_sandbox(repo, settings.sandbox)
    remote = shared = None
    if request.push:
        remote = Remote(repo, settings.push.remote, named or f"gitaudit/{run}", user.root)
        remote.check()
        if named:
            shared = SharedBranch(
                repo, remote, run, backlog.tasks.path, settings.push.claim_expires
            )
    if fresh:
        worktrees.copy_task_list(user, repo.root, backlog.tasks)
        backlog = Backlog(repo, backlog.tasks.path, request.names)
    if creates:
        repo.run("switch", "--quiet", "--create", branch)
    if not request.dry_run:
        preflight.clean_status(workspace, branch, backlog, attended=os.isatty(0))
    return Context(
        run=run,
        workspace=workspace,
        branch=branch,
        settings=settings,
        template=template,
        adapter=adapter,
        sandbox=sandbox,
        unconfined=request.unconfined,
        signing=signing,
        state=RunState(policy),
        backlog=backlog,
        events=open_events(settings),
        interrupts=interrupts,
        remote=remote,
        shared=shared,
    )


def announce(context: Context, *, owns: bool = True) -> None:
    settings, caps, sandbox = context.settings, context.settings.caps, context.sandbox
    context.events.emit(
        "run_started",
        run=context.run,
        pid=os.getpid(),
        root=context.repo.root if owns else None,
        branch=context.branch,
        agent=context.adapter.name,
        model=settings.model,
        sandbox=sandbox.kind,
        caps={
            "iterations": f"{caps.iterations:,}",
            "attempts": f"{caps.attempts:,} a task",
            "failures": f"{caps.failures:,} in a row",
            "cost": f"${caps.dollars:,g}",
            "time": _short(caps.hours * 3600),
            "time-out": _short(caps.timeout),
        },
    )
    if context.remote:
        context.inform(
            f"Pushes to {context.remote}{', shared with other loops' * bool(context.shared)}."
        )
    if not sandbox.confines:
        unconfined = context.unconfined or settings.command
        effect = "can do all that you can" if unconfined else "runs in its own confined mode"
        context.warn([f"No sandbox, so the agent {effect}. {sandbox.problem}"])
    if context.adapter.name == PLAIN:
        context.inform("A plain command reports no cost, so only the other caps can stop it.")


def list_tasks(context: Context) -> None:
    backlog = context.backlog
    wanted = backlog.remaining(backlog.tasks)
    lines = [f"  {task.id}  {one_line(task.title, 80)}" for task in wanted[:_TASKS_SHOWN]]
    if len(wanted) > _TASKS_SHOWN:
        lines.append(f"  and {len(wanted) - _TASKS_SHOWN:,} more")
    context.inform(
        "\n".join([f"{counted(len(wanted), 'task')} to do in {backlog.tasks.path}", *lines])
    )
    for task in wanted if backlog.named else ():
        if waits := sorted(set(backlog.tasks.waits_for(task)).difference(backlog.named)):
            context.warn([f"{task.id} depends on {listed(waits)}, which this run will not do."])
    context.emit_task_counts()


def try_checks(context: Context, *, takes_steering: bool = True) -> None:
    """Say whether the checks fail before any work is done. The files end as they began."""
    workspace, repo = context.workspace, context.repo
    if not context.settings.checks:
        return context.warn(["No checks are set, so the agent's word alone makes a task done."])
    head = preflight.head_of(repo)
    workspace.tree.load_index(read_status(repo).ignored)
    before = workspace.tree.snapshot(head).tree
    context.events.emit("step", step="Verifying")
    with workspace.tree.undo_after_crash(context.branch, head, before):
        result = run_checks(
            CheckSetup(
                repo,
                context.settings,
                context.sandbox,
                env=agent_environment(repo, workspace.store),
                reporter=CheckReporter(context.events),
                should_stop=context.interrupts.now,
            )
        )
        if takes_steering:
            workspace.steering.collect_file(head)
        ref = f"refs/gitaudit/rescued/{context.run}/0"
        if workspace.tree.keep_changes(head, ref):
            workspace.tree.restore(before)
            context.warn(
                [f"The checks changed files that git does not ignore; those are at {ref}."]
            )
            if before == repo.objects.commit(head).tree:  # so nothing untracked is the user's
                context.warn(workspace.move_leftovers(context.run, 0))
    if result.status == "failed":
        tail = [f"  {line}" for line in result.detail.splitlines()[-5:]]
        warning = f"The checks already fail, and no task lands until they pass: {result.reason}"
        context.warn(["\n".join([warning, *tail])])
    return None


def _short(seconds: float) -> str:
    return format_duration(seconds).removesuffix(" 00m").removesuffix(" 00s")
