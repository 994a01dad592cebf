"""Starts a run: gathers and checks what it needs, then says what it will do."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gitaudit.agents.registry import PLAIN
from gitaudit.config.config_toml import PROMPT_PATH
from gitaudit.config.loop_toml import Settings, settings_at
from gitaudit.gate.policy import policy_at
from gitaudit.git.checkout import create_branch
from gitaudit.git.index import locked_index
from gitaudit.git.remote import Remote
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.leaks.known import KnownSecrets
from gitaudit.log.worktree import check_log_is_text
from gitaudit.loop import preflight, users_list, worktree_setup, worktrees
from gitaudit.loop.context import Context, RunState
from gitaudit.loop.fallbacks import find_fallbacks
from gitaudit.loop.iteration.checks import CheckReporter, CheckSetup, run_checks
from gitaudit.loop.iteration.project_hooks import run_hooks
from gitaudit.loop.iteration.prompt import read_template
from gitaudit.loop.prices import unpriced_models, warn_of_unpriced
from gitaudit.loop.request import Request
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.lineup import Agent, Lineup
from gitaudit.loop.workspace.person import PersonAtWork, Watch
from gitaudit.loop.workspace.refs import agent_environment
from gitaudit.loop.workspace.store import RUN
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.runs.confirmation import SETTINGS, require_confirmed
from gitaudit.runs.events import EventLog
from gitaudit.runs.stopping import Interrupts
from gitaudit.sandbox.process import Finished
from gitaudit.sandbox.wrapper import SETTINGS_PLACE, open_project_sandbox
from gitaudit.tasks import find_tasks
from gitaudit.util.text import counted, listed, one_line
from gitaudit.util.times import format_duration

_TASKS_SHOWN = 8
_OUTPUT_LINES_SHOWN = 5


def open_context(
    user: Repo,
    workspace: Workspace,
    request: Request,
    run: str,
    interrupts: Interrupts,
    open_events: Callable[[Settings], EventLog],
    preview: worktrees.Preview | None = None,
) -> Context:
    """Build the run's Context, or raise GitauditError before the first event is written.

    `user` is the checkout in which the command was given.
    """
    repo = workspace.repo
    has_own_worktree = repo.root != user.root
    is_new_branch = False
    if request.branch and not has_own_worktree and not request.dry_run:
        is_new_branch = not worktrees.switch_if_exists(repo, request.branch)
    if preview:
        branch = preview.place.branch
    elif request.branch and (is_new_branch or request.dry_run):
        branch = request.branch
    else:
        branch = preflight.current_branch(repo)
    head = preview.start.commit if preview else preflight.head_of(repo)
    is_at_users_head = head == user.resolve("HEAD")
    # The user's list may not be committed yet; it is copied only once nothing can be refused.
    uses_users_list = has_own_worktree and is_at_users_head
    require_confirmed(repo, head, settings_in_use(request))
    settings = request.applied_to(settings_at(repo, head))
    list_repo = user if uses_users_list else repo
    list_path = settings.tasks or find_tasks(list_repo.root)
    if has_own_worktree:
        if not request.branch:
            settings = worktree_setup.with_users_setup(settings, user)
        settings = users_list.with_users_tag(settings, repo, user, list_path)
        worktree_setup.add_missing_files(repo, user, settings)
    elsewhere = head if preview and not is_at_users_head else None
    backlog = Backlog(list_repo, list_path, request.names, at=elsewhere)
    # A named branch that has gone its own way may have its own tag.
    if has_own_worktree and not request.names and (is_at_users_head or not request.branch):
        users_list.require_users_tag(repo, user, backlog.tasks.path)

    # A real run would not get these files if it made a work tree, or first recovered from a crash.
    if not (request.dry_run and (request.worktree or workspace.store.read(RUN))):
        preflight.edited_task_files(repo.root, read_status(repo), backlog.tasks)
    adapter = preflight.choose_agent(settings)
    policy = policy_at(repo, head)
    preflight.check_tickable(backlog.tasks, policy)
    check_log_is_text(repo.objects.blob(f"{head}:{policy.config.log.path}"), policy.config.log)
    if not request.names:
        preflight.check_history_suffices(repo, backlog, policy)
    preflight.check_command(settings, repo.root)
    workspace.steering.read_file()  # raises if it cannot be used
    template = read_template(repo.objects.blob(f"{head}:{PROMPT_PATH}"))
    signing = preflight.checked_signing(repo, policy, adapter.name)
    fallbacks = find_fallbacks(repo, policy, settings)
    first = Agent(adapter, settings.model, settings.command, signing)
    sandbox = open_project_sandbox(repo, settings, policy.config)
    if has_own_worktree:
        sandbox = worktree_setup.own_packages_only(sandbox, repo, user)
    remote = shared = None
    if request.push:
        remote = Remote(repo, settings.push.remote, request.branch or f"gitaudit/{run}", user.root)
        remote.check()
    if remote and request.branch:
        shared = SharedBranch(repo, remote, run, backlog.tasks.path, settings.push.claim_expires)

    if uses_users_list:
        users_list.copy_task_list(user, repo.root, backlog.tasks)
        backlog = Backlog(repo, backlog.tasks.path, request.names)
    if is_new_branch:
        create_branch(repo, branch)
    if not request.dry_run:
        preflight.clean_status(workspace, branch, backlog, attended=os.isatty(0))
    secrets = KnownSecrets()
    secrets.read_ignored_files(user)
    if has_own_worktree:
        secrets.read_ignored_files(repo)
    return Context(
        run=run,
        user=user,
        workspace=workspace,
        branch=branch,
        settings=settings,
        template=template,
        adapter=adapter,
        lineup=Lineup(first, fallbacks.ready, fallbacks.unfit),
        sandbox=sandbox,
        unconfined=request.unconfined,
        signing=signing,
        state=RunState(policy, tip=head if preview else preflight.head_of(repo)),
        secrets=secrets,
        backlog=backlog,
        events=open_events(settings),
        interrupts=interrupts,
        remote=remote,
        shared=shared,
    )


def settings_in_use(request: Request) -> list[str]:
    """Return the settings that may need confirming, without those that the command line gives."""
    return [name for name in SETTINGS if name not in request.settings]


def emit_run_started(context: Context, *, dry_run: bool = False) -> None:
    """Emit the run's first event, and notices about its remote, sandbox and agent."""
    settings = context.settings
    caps = settings.caps
    sandbox = context.sandbox
    context.events.emit(
        "run_started",
        run=context.run,
        pid=os.getpid(),
        root=None if dry_run else context.repo.root,
        branch=context.branch,
        agent=context.adapter.name,
        model=settings.model,
        sandbox=sandbox.kind,
        caps={
            "iterations": f"{caps.iterations:,}",
            "attempts": f"{caps.attempts:,} a task",
            "failures": f"{caps.failures:,} in a row",
            "cost": f"${caps.dollars:,g}",
            "time": _short_duration(caps.hours * 3600),
            "time-out": _short_duration(caps.timeout),
        },
    )
    if context.shared:
        context.inform(f"Pushes to {context.remote}, shared with other loops.")
    elif context.remote:
        context.inform(f"Pushes to {context.remote}.")
    if not sandbox.confines:
        unconfined = context.unconfined or settings.command
        effect = "can do all that you can" if unconfined else "runs in its own confined mode"
        context.warn([f"No sandbox, so the agent {effect}. {sandbox.problem}"])
    if sandbox.hosts is not None:
        hosts = ", ".join([*sandbox.hosts, "the agent's provider"])
        context.inform(f"The network is limited to {hosts}.")
    _emit_withheld(context)
    if context.adapter.name == PLAIN:
        context.inform("A plain command reports no cost, so only the other caps can stop it.")
    _emit_fallbacks(context)
    warn_of_unpriced(context, unpriced_models(context))


def _emit_fallbacks(context: Context) -> None:
    lineup = context.lineup
    if lineup.fallbacks:
        order = ", then ".join(agent.label for agent in lineup.fallbacks)
        context.inform(f"At a usage limit or in a long outage, the work goes to {order}.")
    for agent in lineup.fallbacks:
        withheld = context.using(agent).withheld_from_agent()
        if login := [name for name in context.sandbox.secrets.withheld() if name not in withheld]:
            context.inform(f"While it stands in, {agent.label} gets {', '.join(login)}.")
    for entry, error in lineup.unfit.items():
        context.warn([f"The fallback {entry} is left out: {error.message}. {error.hint}"])


def _emit_withheld(context: Context) -> None:
    withheld = context.withheld_from_agent()
    login = [name for name in context.sandbox.secrets.withheld() if name not in withheld]
    if withheld:
        names = ", ".join(withheld)
        context.inform(f"Secrets withheld: {names}. To pass one, add it to `env` {SETTINGS_PLACE}.")
    if login:
        context.inform(f"The agent gets {', '.join(login)}; the checks do not.")


def list_tasks(context: Context) -> None:
    """Emit the tasks that are left, and warn of dependencies that this run will not do."""
    backlog = context.backlog
    remaining = backlog.remaining(backlog.tasks)
    to_do = [task for task in remaining if task.state != "blocked" or backlog.named]
    lines = [f"  {task.id}  {one_line(task.title, 80)}" for task in to_do[:_TASKS_SHOWN]]
    if len(to_do) > _TASKS_SHOWN:
        lines.append(f"  and {len(to_do) - _TASKS_SHOWN:,} more")
    heading = f"{counted(len(to_do), 'task')} to do in {backlog.tasks.path}"
    if blocked := [task.id for task in remaining if task.state == "blocked" and not backlog.named]:
        lines.append(f"  Blocked in the list: {listed(blocked)}")
    context.inform("\n".join([heading, *lines]))
    if backlog.named:
        for task in remaining:
            if waits := sorted(set(backlog.tasks.waits_for(task)).difference(backlog.named)):
                context.warn([f"{task.id} depends on {listed(waits)}, which this run will not do."])
    if remaining and not context.shared:
        context.warn(
            users_list.repeat_warnings(context.repo, context.branch, backlog.tasks, remaining)
        )
    context.emit_task_counts()


@dataclass(frozen=True)
class _FailureKeeper(CheckReporter):
    failed: dict[str, Finished] = field(default_factory=dict)

    def ended(self, command: str, finished: Finished) -> None:
        super().ended(command, finished)
        if not finished.ok:
            self.failed[command] = finished


def try_checks(context: Context, *, takes_steering: bool = True) -> None:
    """Run the checks before any work, warn if they fail, and undo what they write.

    A work tree of the run's own is set up first. Raises if it cannot do what the user's can.
    """
    is_set_up_now = context.has_own_worktree and worktree_setup.needs_setup(context)
    if is_set_up_now:
        _set_up(context)
    worktree_setup.require_agent_on_path(context)
    if not (context.settings.checks or context.settings.hooks):
        context.warn(["No checks are set, so a task is done as soon as the agent says so."])
        return
    result, failed = _run_checks(context, takes_steering)
    if result.status == "failed" and context.has_own_worktree:
        if context.settings.setup and not is_set_up_now:  # an agent may have changed the packages
            _set_up(context)
            result, failed = _run_checks(context, takes_steering)
        worktree_setup.require_as_able_as_checkout(
            context, {check: failed[check] for check in context.settings.checks if check in failed}
        )
    if refused := context.sandbox.take_refused_hosts():
        context.warn([f"The sandbox kept the checks from reaching {listed(refused)}."])
    if result.status == "failed":
        context.state.failed_before = set(failed)
        tail = [f"  {line}" for line in result.excerpt(_OUTPUT_LINES_SHOWN)]
        warning = f"The checks already fail, and no task lands until they pass: {result.reason}"
        context.warn(["\n".join(filter(None, [warning, *tail, context.sandbox.advice()]))])


def _set_up(context: Context) -> None:
    with _undoing_writes(context, "`setup`", takes_steering=True):
        failure = worktree_setup.set_up(context)
    if failure and failure.stage != "stopped":
        raise worktree_setup.setup_error(context, failure)


def _run_checks(context: Context, takes_steering: bool) -> tuple[Result, dict[str, Finished]]:
    """Return the result, and how each check that failed ended."""
    reporter = _FailureKeeper(context.events)
    setup = CheckSetup(
        context.repo,
        context.settings,
        context.sandbox,
        env=agent_environment(context.repo, context.workspace.store),
        reporter=reporter,
        should_stop=context.interrupts.now,
    )
    with _undoing_writes(context, "The checks", takes_steering=takes_steering):
        head = context.repo.objects.commit("HEAD")
        # With nothing staged this is quick, and still shows a missing program or a broken config.
        result = run_checks(setup, run_hooks(setup, head.id, head.tree).finished)
    return result, reporter.failed


@contextmanager
def _undoing_writes(context: Context, writer: str, *, takes_steering: bool) -> Iterator[None]:
    """Undo what the block writes to files that git does not ignore, and keep that at a ref."""
    workspace = context.workspace
    repo = context.repo
    head = preflight.head_of(repo)
    workspace.tree.load_index(read_status(repo).ignored)
    before = workspace.tree.snapshot(head).tree
    mark = context.take_mark()._replace(staged=(before,))
    watch = Watch(repo, repo.branch() or context.branch, head, mark)  # a dry run stays where it is
    context.events.emit("step", step="Verifying")
    with workspace.tree.undo_after_crash(context.branch, head, before):
        yield
        with locked_index(repo):
            if not (action := watch.persons_action()):
                if takes_steering:
                    workspace.steering.collect_file(head)
                _undo_writes(context, writer, head, before)
    if action:  # raised out here, or the next run would reset the person's files
        raise PersonAtWork(action)


def _undo_writes(context: Context, writer: str, head: str, before: str) -> None:
    workspace = context.workspace
    ref = f"refs/gitaudit/rescued/{context.run}/0"
    if workspace.tree.keep_changes(head, ref):
        workspace.tree.restore(before)
        context.warn([f"{writer} changed files that git does not ignore; those are at {ref}."])
        if before == context.repo.objects.commit(head).tree:  # so nothing untracked is the user's
            context.warn(workspace.move_leftovers(context.run, 0))


def _short_duration(seconds: float) -> str:
    return format_duration(seconds).removesuffix(" 00m").removesuffix(" 00s")
