"""The checks that a run makes before it starts an agent."""

import shlex
import shutil
import time

from gitaudit.agents.adapter import Adapter
from gitaudit.agents.registry import NAMES, PLAIN, adapter
from gitaudit.commits.create import land_commit
from gitaudit.commits.user_commit import create_user_commit
from gitaudit.config.loop_toml import Settings
from gitaudit.gate.mainline import with_landed_keys
from gitaudit.gate.policy import Policy
from gitaudit.git.operations import require_no_operation
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import is_within
from gitaudit.git.status import Status, dirty_error, read_status
from gitaudit.git.write import Signing
from gitaudit.log.worktree import read_log
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.sandbox.process import run_process
from gitaudit.sandbox.steering_file import STEERING_FILE
from gitaudit.signing.signer import agent_signing, try_signing
from gitaudit.tasks import TaskList
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed


def choose_agent(settings: Settings) -> Adapter:
    """Return the agent that the settings name, or else the first one that is installed."""
    if settings.command:
        return adapter(settings.agent or PLAIN)
    if not settings.agent:
        found = next((name for name in NAMES if shutil.which(adapter(name).program)), None)
        if not found:
            raise GitauditError(
                f"no coding agent is installed: looked for {', '.join(NAMES)}",
                "Install one, or give any program with --command.",
            )
        return adapter(found)
    chosen = adapter(settings.agent)
    if chosen.name == PLAIN:
        raise GitauditError("the agent `command` needs a command line", "Give one with --command.")
    # With a sandbox prefix, such as `docker run`, the program need not be on this machine's PATH.
    if not settings.sandbox.prefix and not shutil.which(chosen.program):
        raise GitauditError(f"{chosen.program} is not on PATH", f"Install it: {chosen.install}")
    return chosen


def check_command(settings: Settings, root: str) -> None:
    """Refuse a --command whose program does not exist. Shell syntax is left to the shell."""
    if not settings.command or settings.sandbox.prefix:
        return
    program = settings.command.split()[0]
    if shlex.quote(program) != program or "=" in program:
        return
    if not run_process(["sh", "-c", 'command -v "$0"', program], cwd=root, timeout=20).ok:
        raise GitauditError(
            f"{program} is not a program here",
            "Check --command: it runs from the work tree's root.",
        )


def checked_signing(repo: Repo, policy: Policy, agent: str) -> Signing:
    """Return how the agent signs, after checking that the policy accepts a trial signature."""
    policy = with_landed_keys(repo, policy)
    signing = agent_signing(repo, policy.keyring, agent)
    trial = try_signing(repo, signing)
    if policy.keyring and (verdict := policy.keyring.check(trial, time.time())).state != "good":
        raise GitauditError(
            f"the agent's signature would not pass: {verdict.state}: {verdict.detail}",
            "Run `gitaudit doctor`.",
        )
    return signing


def current_branch(repo: Repo) -> str:
    """Return HEAD's branch. Raise if HEAD is detached, or a merge or rebase is in progress."""
    require_no_operation(repo)
    if not (branch := repo.branch()):
        raise GitauditError("HEAD is on no branch", "Switch to one, or name one with --branch.")
    return branch


def head_of(repo: Repo) -> str:
    """Return HEAD's commit. Raise if there is none yet."""
    if not (head := repo.resolve("HEAD")):
        raise GitauditError(f"{repo.root} has no commit yet", "Run `gitaudit init`.")
    return head


def edited_task_files(root: str, status: Status, tasks: TaskList) -> list[str]:
    """Return the task list's new or edited files. Raise if anything else has changed."""
    ignored = set(status.ignored)
    if hidden := [path for path in tasks.paths if is_within(path, ignored)]:
        raise GitauditError(
            f"git ignores {hidden[0]}, and each tick must be committed with its task",
            f"Track it with `git add --force {shlex.quote(tasks.path)}`.",
        )
    dirty = [path for path in status.dirty if path != STEERING_FILE]
    task_files = {tasks.path, *tasks.paths}
    if others := [path for path in dirty if not is_within(path, task_files)]:
        raise dirty_error(root, others)
    return dirty


def check_tickable(tasks: TaskList, policy: Policy) -> None:
    """Raise if the policy would refuse an agent's commit that ticks one of the open tasks."""
    for task in tasks.left:
        if task.marks and policy.concerns(task.path):
            raise GitauditError(
                f"{task.path} is guarded, so an agent's commit could not tick a task in it",
                "Keep the list outside .gitaudit/, and out of `protected` and `generated`.",
            )


def check_history_suffices(repo: Repo, backlog: Backlog, policy: Policy) -> None:
    """Raise if a shallow clone lacks the commit that finished a task which has no mark."""
    unseen = [
        task for task in backlog.tasks.left if not task.marks and task.id not in backlog.attempts
    ]
    if not (unseen and repo.shallow):
        return
    logged = {entry.fields.get("Task") for entry in read_log(repo, policy.config.log)}
    if done := [task.id for task in unseen if f"{task.id}: {task.title} (done)" in logged]:
        raise GitauditError(
            f"the log has {listed(done)} as done, and this shallow clone lacks that history",
            "Run `git fetch --unshallow`, or name the tasks to do.",
        )


def clean_status(
    workspace: Workspace, branch: str, backlog: Backlog, *, attended: bool = False
) -> Status:
    """Return the status of a work tree that is ready for an iteration, or raise if it is not.

    An edited task list is first committed as the user. `attended` means that someone is there to
    type a passphrase.
    """
    require_no_operation(workspace.repo)
    status = read_status(workspace.repo)
    if status.branch != branch or not status.head:
        raise GitauditError(
            f"the work tree has left {branch}",
            "Use `gitaudit run --worktree` to work beside a run.",
        )
    workspace.steering.collect_file(status.head)
    if edited_task_files(workspace.repo.root, status, backlog.tasks):
        _commit_task_list(workspace, status, attended)
        backlog.read_history()
        return read_status(workspace.repo)
    return status


def _commit_task_list(workspace: Workspace, status: Status, attended: bool) -> None:
    repo = workspace.repo
    head = status.head
    assert head and status.branch
    workspace.tree.load_index(status.ignored)
    files = workspace.tree.snapshot(head)
    if not files.changes:  # only the index differed
        workspace.tree.save_index()
        return
    verb = "Edit" if any(change.old for change in files.changes) else "Add"
    message = f"{verb} the task list\n"
    commit = create_user_commit(repo, files.tree, head, message, unattended=not attended)
    with workspace.tree.advancing(status.branch, head, commit):
        land_commit(repo, commit, f"refs/heads/{status.branch}", "commit the task list")
