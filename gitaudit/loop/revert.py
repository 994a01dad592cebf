"""`gitaudit revert`: undoes a task's code in a new commit that logs why and reopens the task."""

import os
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.commits.user_commit import check_can_commit, commit_as_user
from gitaudit.config.config_toml import LOCK_PATH, Config, Generated
from gitaudit.config.loop_toml import settings_at
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.generated.generators import regenerate, seal
from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.graph import MAX_PATHS_SEARCHED, walk
from gitaudit.git.hooks import without_hooks
from gitaudit.git.repo import Repo, environment_outside_git
from gitaudit.git.snapshot import check_out, restore_paths, snapshot
from gitaudit.git.status import read_status
from gitaudit.history.landed_work import LandedWork
from gitaudit.history.logged_reverts import REVERTS_FIELD, LoggedReverts
from gitaudit.history.named_task import find_named_task
from gitaudit.history.nights import load_with_nights
from gitaudit.history.reverts import REVERTS_TRAILER
from gitaudit.history.task_history import Attempt, load_with_history
from gitaudit.history.unreviewed import find_unreviewed, nights_among
from gitaudit.log.rotation import add_entry
from gitaudit.log.worktree import current_config, read_current, user_entry
from gitaudit.loop.merge import undo_work
from gitaudit.loop.originals import find_own_commit, how_to_undo_by_hand, require_own_commit
from gitaudit.proof.change_digest import own_changes
from gitaudit.runs.confirmation import SANDBOX, require_confirmed
from gitaudit.runs.lock import require_no_loop
from gitaudit.sandbox.wrapper import open_project_sandbox
from gitaudit.tasks import Task, TaskList
from gitaudit.trailers import MAX_SUBJECT_LENGTH
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.globs import matcher, with_parents
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import listed, one_line

_MAX_COMMITS_SHOWN = 10
_CODE_KEPT = "Left the code as it is"


class Reverted(NamedTuple):
    task: Task
    undone: list[str]
    """The commits that had finished the task, newest first."""
    commit: str
    files: list[str]
    dependents: list[str]
    """The done tasks that depend on this one."""
    reopened: bool
    """False for a task that is no longer in the list."""


class _Plan(NamedTuple):
    changes: Sequence[FileChange] = ()
    to_regenerate: Sequence[Generated] = ()
    """The generated groups that later commits affected too, so no earlier output fits them."""


def checkout_holding(repo: Repo, path: str, name: str) -> Repo:
    """Return the work tree in which to revert a task: that of the night which did it, or this one.

    Raise if only some other branch has finished it.
    """
    if not (waiting := find_unreviewed(repo)):
        return repo
    tasks, history, branches = load_with_nights(repo, path, waiting)
    task, past, is_listed = find_named_task(repo, tasks, history, name)
    branch = branches.get(task.id) if is_listed else None
    if not branch or not any(each.record.status == "done" for each in past.attempts):
        return repo
    if nights_among(repo, [branch]) and branch.worktree and Path(branch.worktree).is_dir():
        # A hook could run, outside the sandbox, what an agent wrote in its work tree.
        return without_hooks(Repo(branch.worktree, environment_outside_git()))
    command = shlex.join(["gitaudit", "review", branch.name, "--redo", task.id])
    raise GitauditError(
        f"{task.id} was done on {branch.name}, which is not merged yet",
        f"Undo it with `{command}`, or revert it on that branch.",
    )


def revert_task(repo: Repo, path: str | None, name: str, reason: str, keep_code: bool) -> Reverted:
    """Undo a finished task in a new commit. On any error, files, index and HEAD are unchanged.

    `path` is the task list's, or None where there is no list any more.
    """
    require_no_loop(repo)
    check_can_commit(repo)
    config = current_config(repo)
    tasks, history = load_with_history(repo, path) if path else (TaskList("", [], {}), {})
    task, past, is_listed = find_named_task(repo, tasks, history, name)
    if not (attempt := past.finished_by):
        raise GitauditError(
            f"{task.id} is reverted already"
            if past.reverted
            else f"no iteration on this branch finished {task.id}",
            "`gitaudit tasks` shows each task's state. Undo other commits with `git revert`.",
        )
    undone = [attempt] if keep_code else _back_to_code(repo, config, past.attempts)
    attempt = undone[-1]
    done = repo.objects.commit(attempt.commit)
    kept: list[Attempt] = []
    if keep_code:
        own = find_own_commit(repo, config, done.id, attempt.record)
        plan = _Plan()
    else:
        own = require_own_commit(repo, config, done.id, attempt.record)
        earlier = past.attempts[past.attempts.index(attempt) + 1 :]
        kept = _kept_for(repo, config, own, earlier)
        originals = [require_own_commit(repo, config, each.commit, each.record) for each in kept]
        plan = _plan(repo, config, {task.path, *tasks.paths}, task, [own, *originals])
    files = tasks.reopened(task) if is_listed else {}
    _require_clean(repo, plan, [*files, config.log.path, LOCK_PATH])
    before = snapshot(repo)
    try:
        changed = _apply(repo, config, plan, before)
        code = [path for path in changed if path != LOCK_PATH]
        entry = user_entry(repo, _entry_fields(task, attempt, reason, code, is_listed))
        entry += "".join(f"- **{REVERTS_FIELD}**: {each.record.address}\n" for each in undone[:-1])
        files[config.log.path] = add_entry(read_current(repo, config.log.path), entry, config.log)
        # To name a squash would be to revert all of its tasks.
        message = _message(task, done.id if own == done.id else None, reason)
        commit = commit_as_user(repo, files, message, changed)
    except BaseException:
        written = {LOCK_PATH, *(change.path for change in plan.changes)}
        regenerated = matcher(glob for group in plan.to_regenerate for glob in group.paths)
        restore_paths(repo, before, lambda path: path in written or regenerated(path))
        raise
    for removed in (change.path for change in plan.changes if not change.new):
        with suppress(OSError):
            os.removedirs(Path(repo.root, removed).parent)
    dependents = [
        other.id
        for other in tasks.tasks
        if is_listed and other.state == "done" and task.id in other.depends_on
    ]
    commits = list(dict.fromkeys(each.commit for each in (attempt, *kept)))
    return Reverted(task, commits, commit, code, dependents, reopened=is_listed)


def _back_to_code(repo: Repo, config: Config, attempts: Sequence[Attempt]) -> list[Attempt]:
    """Return the standing attempts, from the newest back to one that changed any code."""
    standing = [each for each in attempts if each.record.status == "done" and not each.reverted]
    for count, each in enumerate(standing, 1):
        parent = next(iter(repo.objects.commit(each.commit).parents), None)
        if own_changes(tree_changes(repo, parent, each.commit), config, each.record.source):
            return standing[:count]
    return standing


def _kept_for(repo: Repo, config: Config, commit: str, earlier: Sequence[Attempt]) -> list[Attempt]:
    """Return the earlier attempts whose code `--keep-code` left for `commit` to build on."""
    if not (reverted := [each for each in earlier if each.reverted]):
        return []
    logged = LoggedReverts(repo, "HEAD")
    work = LandedWork(repo, BlobCache(repo), config)
    base = work.parent(commit)
    # The entry is not enough: people also pass the option after they undo the code by hand.
    return [
        each
        for each in reverted
        if _CODE_KEPT in (logged.entry_for(each.record) or "")
        and base
        and work.footprint(each.commit, each.record).is_in(base)
    ]


def _plan(
    repo: Repo, config: Config, task_files: Collection[str], task: Task, commits: Sequence[str]
) -> _Plan:
    """Return the changes that undo these commits at HEAD, in turn. Raise on a conflict."""
    onto = repo.objects.commit("HEAD").id
    stale: list[Generated] = []
    for done in commits:
        merged = undo_work(repo, config, task_files, done, onto)
        if merged.conflicts:
            later = _list_later_commits(repo, done, merged.conflicts)
            raise GitauditError(
                f"{task.id} was not reverted, and nothing changed: "
                f"later commits build on it in {listed(merged.conflicts)}\n{later}",
                f"Revert those first, newest first. Otherwise:\n{how_to_undo_by_hand(task.id)}",
                EXIT_VIOLATIONS,
            )
        stale += [group for group in merged.stale if group not in stale]
        onto = unsigned_commit(repo, merged.tree, [onto], "undo")
    return _Plan(tree_changes(repo, "HEAD", onto), stale)


def _list_later_commits(repo: Repo, done: str, paths: Sequence[str]) -> str:
    """Return a line for each of the newest commits since `done` that changed one of `paths`."""
    oldest_first = list(walk(repo, f"{done}..HEAD", "--", *paths[:MAX_PATHS_SEARCHED]))
    commits = map(repo.objects.commit, reversed(oldest_first[-_MAX_COMMITS_SHOWN:]))
    return "\n".join(
        f"  {commit.id[:12]} {one_line(commit.subject, MAX_SUBJECT_LENGTH)}" for commit in commits
    )


def _require_clean(repo: Repo, plan: _Plan, also_written: list[str]) -> None:
    """Raise if the revert would overwrite or commit uncommitted work. Other such work may stay."""
    status = read_status(repo)
    touched = {*also_written, *(change.path for change in plan.changes)}
    folders = {folder for path in touched for folder in with_parents(path)}
    in_the_way = [
        path
        for path in (*status.dirty, *status.ignored)
        if (path in folders and not Path(repo.root, path).is_dir())
        or not touched.isdisjoint(with_parents(path))
        or (plan.to_regenerate and path in status.dirty)
    ]
    in_the_way += [
        change.path
        for change in plan.changes
        if not change.old and Path(repo.root, change.path).is_file()
    ]
    if in_the_way:
        raise GitauditError(
            f"uncommitted work is in the way: {listed(sorted(set(in_the_way)))}",
            "Commit, stash or move it, then run the command again.",
        )


def _apply(repo: Repo, config: Config, plan: _Plan, before: str) -> list[str]:
    """Change the work tree, and return the paths to commit."""
    check_out(repo, {change.path: change.new for change in plan.changes})
    paths = [change.path for change in plan.changes]
    if groups := [group for group in config.generated if any(map(matcher(group.paths), paths))]:
        seal(repo, config, groups, only=paths)
        paths.append(LOCK_PATH)
    if plan.to_regenerate:
        require_confirmed(repo, "HEAD", SANDBOX)
        settings = settings_at(repo)
        # An agent may have written the generator.
        sandbox = open_project_sandbox(repo, settings, config)
        regenerate(repo, config, plan.to_regenerate, sandbox, settings.caps.check_timeout)
        paths += [change.path for change in tree_changes(repo, before, snapshot(repo))]
    return list(dict.fromkeys(paths))


def _entry_fields(
    task: Task, done: Attempt, reason: str, code: list[str], reopened: bool
) -> dict[str, str]:
    action = f"Undid {done.commit[:12]} in {listed(code)}" if code else _CODE_KEPT
    return {
        "Harness": "gitaudit revert",
        "Task": f"{task.id}: {task.title}",
        REVERTS_FIELD: done.record.address,
        "Intent": f"Revert {task.id}",
        "Actions": f"{action}, and reopened the task." if reopened else f"{action}.",
        "Deviations/Errors": reason or "No reason was given.",
    }


def _message(task: Task, undone: str | None, reason: str) -> str:
    subject = one_line(mask_secrets(f"Revert {task.id}: {task.title}"), MAX_SUBJECT_LENGTH)
    why = f"Reason: {one_line(mask_secrets(reason), 2000)}\n\n" if reason else ""
    trailer = f"{REVERTS_TRAILER}: {undone}" if undone else ""
    return f"{subject}\n\n{why}{trailer}".rstrip() + "\n"
