"""What a run makes sure of before it spends anything."""

import shlex
import shutil
import time

from gitaudit.agents.adapter import Adapter
from gitaudit.agents.registry import NAMES, PLAIN, adapter
from gitaudit.commits.user_commit import Refused
from gitaudit.config.loop_toml import Settings
from gitaudit.gate.judge import judge_next
from gitaudit.gate.policy import Policy
from gitaudit.git.operations import require_no_operation
from gitaudit.git.repo import Repo
from gitaudit.git.status import Status, dirty_error, read_status
from gitaudit.git.write import Signing, commit_tree
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.workspace.steering import STEERING_FILE
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.sandbox.process import run_process
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import agent_signing, try_signing, user_signing
from gitaudit.tasks import TaskList
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import with_parents


def choose_agent(settings: Settings) -> Adapter:
    """The agent that is named, else the first that is installed."""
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
    # Behind a prefix, the program is the sandbox's own.
    if not settings.sandbox.prefix and not shutil.which(chosen.program):
        raise GitauditError(f"{chosen.program} is not on PATH", f"Install it: {chosen.install}")
    return chosen


def check_command(settings: Settings, root: str) -> None:
    """Refuse a --command whose program is plainly missing. The rest is for the shell to judge."""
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
    signing = agent_signing(repo, policy.keyring, agent)
    tried = try_signing(repo, signing)
    if policy.keyring and (verdict := policy.keyring.check(tried, time.time())).state != "good":
        raise GitauditError(
            f"the agent's signature would not pass: {verdict.state}: {verdict.detail}",
            "Run `gitaudit doctor`.",
        )
    return signing


def current_branch(repo: Repo) -> str:
    require_no_operation(repo)
    if not (branch := repo.branch()):
        raise GitauditError("HEAD is on no branch", "Switch to one, or name one with --branch.")
    return branch


def head_of(repo: Repo) -> str:
    if not (head := repo.resolve("HEAD")):
        raise GitauditError(f"{repo.root} has no commit yet", "Run `gitaudit init`.")
    return head


def edited_task_files(root: str, status: Status, tasks: TaskList) -> list[str]:
    """The list's files that are new or edited. Any other change is an error."""
    files, ignored = set(tasks.paths), set(status.ignored)
    if hidden := [path for path in tasks.paths if not ignored.isdisjoint(with_parents(path))]:
        raise GitauditError(
            f"git ignores {hidden[0]}, and each tick must be committed with its task",
            f"Track it with `git add --force {shlex.quote(tasks.path)}`.",
        )
    dirty = [path for path in status.dirty if path != STEERING_FILE]
    others = [path for path in dirty if path not in files and tasks.path not in with_parents(path)]
    if others:
        raise dirty_error(root, others)
    return dirty


def check_tickable(tasks: TaskList, policy: Policy) -> None:
    if path := next(
        (task.path for task in tasks.left if task.marks and policy.concerns(task.path)), None
    ):
        raise GitauditError(
            f"{path} is guarded, so an agent's commit could not tick a task in it",
            "Keep the list outside .gitaudit/, and out of `protected` and `generated`.",
        )


def clean_status(
    workspace: Workspace, branch: str, backlog: Backlog, *, attended: bool = False
) -> Status:
    """The work tree, ready for an iteration: an edited task list is committed as the user."""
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
    repo, head = workspace.repo, status.head
    assert head and status.branch
    workspace.tree.load_index(status.ignored)
    files = workspace.tree.snapshot(head)
    if not files.changes:  # only the index differed
        return workspace.tree.save_index()
    verb = "Edit" if any(change.old for change in files.changes) else "Add"
    try:
        if (signing := user_signing(repo)) and not attended:
            try_signing(repo, signing)  # a passphrase that nobody will type must not hang the run
        commit = commit_tree(repo, files.tree, [head], f"{verb} the task list\n", signing)
    finally:
        stop_signing_agents()
    if violations := judge_next(repo, commit):
        raise Refused(violations)
    return workspace.tree.advance(status.branch, head, commit, "commit the task list")
