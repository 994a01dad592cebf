"""Takes what an agent left in the files, and parts its work from what it may not change."""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.gate.policy import Policy
from gitaudit.gate.staged import judge_work
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import Entry, FileChange, tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.replay import replay
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import Snapshot
from gitaudit.log.entries import MAX_FIELD_LENGTH
from gitaudit.log.rotation import added_text
from gitaudit.loop.result import Result, refused
from gitaudit.loop.workspace.journal import Journal, Work
from gitaudit.loop.workspace.refs import starting_point
from gitaudit.loop.workspace.undo_git import Moves
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.util.errors import LimitError
from gitaudit.util.text import listed


class Settled(NamedTuple):
    work: Work
    changed: list[str]
    """The paths of the work, generated ones too."""
    outputs: dict[str, Entry | None]
    """The agent's changes to files that a generator must now give again. `work` has none."""
    objection: Result | None
    """Why this cannot be `done`, whatever the agent says."""


def settle(
    workspace: Workspace, policy: Policy, journal: Journal, moves: Moves, ticks: Mapping[str, bytes]
) -> Settled:
    """`ticks` is the task list with this task ticked: an agent that does so has done no harm."""
    repo, base = workspace.repo, journal.base
    workspace.steering.collect_file(base)
    snapshot = workspace.tree.snapshot(base)
    tree, changes, conflicts = _own_change(repo, journal, snapshot, moves)
    parts = _Parts(repo, policy, journal, changes, exposed=bool(snapshot.exposed))
    violations = standing_violations(repo, policy, base, tree) if parts.guarded or parts.log else []
    appended = parts.appended()
    dropped = [
        change.path
        for change in (*parts.guarded, *parts.task_list)
        if change.path != LOCK_PATH and not _is_tick(repo, change, ticks)
    ]
    notes = list(moves.notes)
    if forbidden := sorted({*dropped, *(found.path for found in violations if found.path)}):
        notes.append(f"Undid changes that the agent may not make: {listed(forbidden)}.")
    doubtful = dropped or violations or moves.other_commits or tree != snapshot.tree
    if set_aside := bool(doubtful or len(appended) > MAX_FIELD_LENGTH):
        heads = [*filter(None, [moves.head]), *moves.other_commits]
        left = keep_tree(repo, journal.ref(), snapshot.tree, [base, *heads], "As the agent left it")
        notes.append(f"Commit {left[:12]} holds the files as the agent left them.")
    undone = [*parts.guarded, *parts.task_list, *parts.log, *parts.outputs]
    code = with_entries(repo, tree, {change.path: change.old for change in undone})
    return Settled(
        Work(base, code, appended, tuple(notes), set_aside),
        [change.path for change in (*parts.code, *parts.outputs)],
        {change.path: change.new for change in parts.outputs},
        refused(violations) if violations else _objection(snapshot, moves, conflicts),
    )


def conflict_result(paths: tuple[str, ...], branch: str) -> Result:
    return Result(
        "unfinished",
        f"the work conflicts with {branch} in {listed(paths)}",
        advice="Those files now hold conflict markers. Resolve them, and keep both sides' intent.",
    )


class _Parts:
    """The changes, sorted by who may make them."""

    def __init__(
        self, repo: Repo, policy: Policy, journal: Journal, changes: list[FileChange], exposed: bool
    ) -> None:
        self._repo, self._config = repo, policy.config.log
        self.code: list[FileChange] = []
        self.log: list[FileChange] = []
        self.outputs: list[FileChange] = []
        self.guarded: list[FileChange] = []
        self.task_list: list[FileChange] = []
        task_files = set(journal.task_files)
        for change in changes:
            path, group = change.path, policy.group_of(change.path)
            if path == self._config.path:
                self.log.append(change)
            elif path in task_files or path.startswith(f"{journal.task_list}/"):
                self.task_list.append(change)
            elif group and group.command and not policy.is_protected(path):
                self.outputs.append(change)
            elif policy.concerns(path) or (exposed and posixpath.basename(path) == ".gitignore"):
                self.guarded.append(change)
            else:
                self.code.append(change)

    def appended(self) -> str:
        if not self.log:
            return ""
        try:
            old, new = (side and self._repo.objects.blob(side.id) for side in self.log[0][1:])
        except LimitError:  # the gate refuses it, and the attempt ref keeps it
            return ""
        return added_text(old, new, self._config)


def _own_change(
    repo: Repo, journal: Journal, snapshot: Snapshot, moves: Moves
) -> tuple[str, list[FileChange], tuple[str, ...]]:
    """The agent's own change, made on the iteration's base.

    After `reset --hard` or a switch of branch, the files lack earlier tasks' work. Taking them as
    they are would undo it. They then lie nearer to where the agent went than to the base.
    """
    base, known = journal.base, journal.refs.branches.values() if journal.refs else ()
    went = moves.head and starting_point(repo, moves.head, [base, *known])
    is_away = went and went != base and (moves.switched or not repo.is_ancestor(base, went))
    if went and is_away and len(tree_changes(repo, went, snapshot.tree)) < len(snapshot.changes):
        tree, conflicts = replay(repo, went, snapshot.tree, base)
        return tree, tree_changes(repo, base, tree), conflicts
    return snapshot.tree, snapshot.changes, ()


def standing_violations(repo: Repo, policy: Policy, base: str, tree: str) -> list[Violation]:
    """What the gate refuses, but for what running the generators will decide."""

    def is_regenerated(path: str) -> bool:
        group = policy.group_of(path)
        return path == LOCK_PATH or bool(group and group.command)

    try:
        found = judge_work(repo, base, tree)
    except LimitError as error:
        return [Violation("log-append-only", None, None, error.message, error.hint)]
    return [
        violation
        for violation in found
        if violation.rule != "generated-path" or not is_regenerated(violation.path or "")
    ]


def _is_tick(repo: Repo, change: FileChange, ticks: Mapping[str, bytes]) -> bool:
    tick = ticks.get(change.path)
    hashing = ("hash-object", "--stdin", "--path", change.path)
    return bool(tick and change.new and change.new.id == repo.text(*hashing, input=tick))


def _objection(snapshot: Snapshot, moves: Moves, conflicts: tuple[str, ...]) -> Result | None:
    if snapshot.exposed:
        return Result(
            "refused",
            f"the work would commit the user's ignored files: {listed(snapshot.exposed)}",
            advice="Leave those ignored. If the task needs them tracked, a person must do that.",
        )
    if snapshot.unstorable:
        return Result(
            "failed",
            f"git cannot store {listed(snapshot.unstorable)}",
            advice="Leave no unreadable file, and no git repository, inside the work tree.",
        )
    if moves.unfinished_operation:
        return Result(
            "unfinished",
            f"the agent left a {moves.unfinished_operation} half done",
            advice="The files are as it left them: look for conflict markers.",
        )
    return conflict_result(conflicts, "the run's branch") if conflicts else None
