"""Sorts the changes in a work tree by who may make them, and has the gate judge them."""

import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.gate.policy import Policy
from gitaudit.gate.staged import judge_work
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import FileChange
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import MAX_FILE_BYTES, Snapshot
from gitaudit.log.rotation import added_text
from gitaudit.loop.result import Result
from gitaudit.util.errors import LimitError
from gitaudit.util.text import format_size, listed


@dataclass
class Changes:
    code: list[FileChange] = field(default_factory=list)
    log: list[FileChange] = field(default_factory=list)
    task_list: list[FileChange] = field(default_factory=list)
    generated: list[FileChange] = field(default_factory=list)
    """Files that a generator must produce again."""
    guarded: list[FileChange] = field(default_factory=list)
    """The other files that the policy guards."""
    appended: str = ""
    """The text that was added to the log."""
    violations: list[Violation] = field(default_factory=list)
    problem: Result | None = None
    """Why the snapshot cannot be committed as done, apart from `violations`."""


def collect_changes(
    repo: Repo,
    policy: Policy,
    base: str,
    snapshot: Snapshot,
    task_list: str | None = None,
    task_files: Collection[str] = (),
) -> Changes:
    """Sort and judge a snapshot's changes, as an agent's work on `base`. This writes nothing."""
    changes = Changes(problem=snapshot_problem(snapshot))
    for change in snapshot.changes:
        path = change.path
        exposes_files = bool(snapshot.exposed) and posixpath.basename(path) == ".gitignore"
        if path == policy.config.log.path:
            changes.log.append(change)
            changes.appended = _appended_text(repo, policy, change)
        elif path in task_files or (task_list and path.startswith(f"{task_list}/")):
            changes.task_list.append(change)
        elif _has_generator(policy, path) and not policy.is_protected(path):
            changes.generated.append(change)
        elif policy.concerns(path) or exposes_files:
            changes.guarded.append(change)
        else:
            changes.code.append(change)
    if changes.guarded or changes.log:
        changes.violations = _violations(repo, policy, base, snapshot.tree)
    return changes


def without_changes(repo: Repo, tree: str, changes: Iterable[FileChange]) -> str:
    """Return `tree` with these changes undone."""
    return with_entries(repo, tree, {change.path: change.old for change in changes})


def _violations(repo: Repo, policy: Policy, base: str, tree: str) -> list[Violation]:
    """Return the gate's violations, except on generated files that `validate` will regenerate."""

    def left_to_generator(violation: Violation) -> bool:
        path = violation.path or ""
        regenerated = path == LOCK_PATH or _has_generator(policy, path)
        return violation.rule == "generated-path" and regenerated

    try:
        violations = judge_work(repo, base, tree)
    except LimitError as error:
        return [Violation("log-append-only", None, None, error.message, error.hint)]
    return [violation for violation in violations if not left_to_generator(violation)]


def _has_generator(policy: Policy, path: str) -> bool:
    group = policy.group_of(path)
    return bool(group and group.command)


def _appended_text(repo: Repo, policy: Policy, log: FileChange) -> str:
    try:
        old = repo.objects.blob(log.old.id) if log.old else None
        new = repo.objects.blob(log.new.id) if log.new else None
    except LimitError:  # the gate reports a log that is too large
        return ""
    return added_text(old, new, policy.config.log)


def snapshot_problem(snapshot: Snapshot) -> Result | None:
    """Return why work cannot be done if its snapshot leaves something out."""
    if snapshot.exposed:
        return Result(
            "refused",
            f"the work would commit the user's ignored files: {listed(snapshot.exposed)}",
            advice="Leave those ignored. If the task needs them tracked, a person must do that.",
        )
    if snapshot.oversized:
        files = [f"{path} ({format_size(size)})" for path, size in snapshot.oversized.items()]
        return Result(
            "failed",
            f"too large to commit, at over {format_size(MAX_FILE_BYTES)}: {listed(files)}",
            advice="Hosts refuse such files, and history keeps them for ever. Ignore the file in "
            ".gitignore, make it smaller or track it with Git LFS. A person can still commit it.",
        )
    if snapshot.unstorable:
        return Result(
            "failed",
            f"git cannot store {listed(snapshot.unstorable)}",
            advice="Leave no git repository inside the work tree, and no file that is unreadable, "
            "is a pipe or a socket, or has a name or an encoding that `git add` refuses.",
        )
    return None
