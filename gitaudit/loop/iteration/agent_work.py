"""Takes the work that the loop's agent left in the files, without what it may not change."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.gate.policy import Policy
from gitaudit.git.cherry_pick import cherry_pick
from gitaudit.git.diff import FileChange, TreeEntry, tree_changes
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import Snapshot
from gitaudit.git.write import hash_file
from gitaudit.history.kept_work import AS_THE_AGENT_LEFT_IT
from gitaudit.log.entries import MAX_FIELD_LENGTH
from gitaudit.loop.iteration.collect_changes import Changes, collect_changes, without_changes
from gitaudit.loop.iteration.repair_files import repair_files
from gitaudit.loop.result import Result, conflict_result, refused_result
from gitaudit.loop.workspace.journal import Journal, Work
from gitaudit.loop.workspace.refs import starting_point
from gitaudit.loop.workspace.undo_git import Moves
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.util.text import listed


class AgentWork(NamedTuple):
    work: Work
    paths: list[str]
    """The paths that it changes, generated ones included."""
    generated: dict[str, TreeEntry | None]
    """The agent's versions of generated files, which are left out of `work`."""
    problem: Result | None
    """Why the work cannot be done, whatever the agent reports."""


def take_agent_work(
    workspace: Workspace, policy: Policy, journal: Journal, moves: Moves, ticks: Mapping[str, bytes]
) -> AgentWork:
    """Snapshot the work tree, and return the work in it that may be committed.

    If anything is left out, the files are kept at the attempt ref as the agent left them. `ticks`
    is the task list with this task ticked: an agent may make that one edit to it.
    """
    repo = workspace.repo
    repair = repair_files(workspace, journal)
    workspace.steering.collect_file(journal.base)
    found = workspace.tree.snapshot(journal.base)
    rebased, conflicts = _rebase_if_agent_moved(repo, journal, found, moves)
    changes = collect_changes(
        repo, policy, journal.base, rebased, journal.task_list, set(journal.task_files)
    )
    forbidden = {
        change.path
        for change in (*changes.guarded, *changes.task_list)
        if change.path != LOCK_PATH and not _is_tick(repo, change, ticks)
    }
    forbidden.update(violation.path for violation in changes.violations if violation.path)
    notes = [*moves.notes, *repair.notes]
    if found.exposed:
        notes += workspace.backup.put_back(undo=found.exposed, settle=False)
    if forbidden:
        notes.append(f"Undid changes that the agent may not make: {listed(sorted(forbidden))}.")
    set_aside = bool(
        forbidden
        or changes.violations
        or moves.other_commits
        or rebased.tree != found.tree
        or len(changes.appended) > MAX_FIELD_LENGTH
    )
    if set_aside:
        parents = [commit for commit in (journal.base, moves.head, *moves.other_commits) if commit]
        notes.append(keep_as_left(repo, journal, found.tree, parents))
    not_code = [*changes.guarded, *changes.task_list, *changes.log, *changes.generated]
    code = without_changes(repo, rebased.tree, not_code)
    return AgentWork(
        work=Work(journal.base, code, changes.appended, tuple(notes), set_aside),
        paths=[change.path for change in (*changes.code, *changes.generated)],
        generated={change.path: change.new for change in changes.generated},
        problem=_problem(changes, moves, conflicts) or repair.problem,
    )


def keep_as_left(repo: Repo, journal: Journal, tree: str, parents: Sequence[str]) -> str:
    """Keep the agent's files, with the edits that are undone, and return a note that says where."""
    kept = keep_tree(repo, journal.ref(), tree, parents, AS_THE_AGENT_LEFT_IT)
    return f"Commit {kept[:12]} holds the files as the agent left them."


def _rebase_if_agent_moved(
    repo: Repo, journal: Journal, snapshot: Snapshot, moves: Moves
) -> tuple[Snapshot, tuple[str, ...]]:
    """Return the agent's own change as if made on the iteration's base, and any conflicts.

    After `reset --hard` or a switch of branch the files lack earlier tasks' work, so taking them as
    they are would undo it. The sign of that is that they differ less from where the agent went
    than from the base.
    """
    if not moves.head:
        return snapshot, ()
    base = journal.base
    branch_tips = journal.refs.branches.values() if journal.refs else ()
    start = starting_point(repo, moves.head, [base, *branch_tips])
    if not start or start == base or (not moves.switched and repo.is_ancestor(base, start)):
        return snapshot, ()
    if len(tree_changes(repo, start, snapshot.tree)) >= len(snapshot.changes):
        return snapshot, ()
    tree, conflicts = cherry_pick(repo, start, snapshot.tree, base)
    return snapshot._replace(tree=tree, changes=tree_changes(repo, base, tree)), conflicts


def _is_tick(repo: Repo, change: FileChange, ticks: Mapping[str, bytes]) -> bool:
    if change.path not in ticks or not change.new:
        return False
    return change.new.id == hash_file(repo, change.path, ticks[change.path], change.old).id


def _problem(changes: Changes, moves: Moves, conflicts: tuple[str, ...]) -> Result | None:
    if changes.violations:
        return refused_result(changes.violations)
    if changes.problem:
        return changes.problem
    if moves.unfinished_operation:
        return Result(
            "unfinished",
            f"the agent left a {moves.unfinished_operation} half done",
            advice="The files are as it left them: look for conflict markers.",
        )
    return conflict_result(conflicts, "the run's branch") if conflicts else None
