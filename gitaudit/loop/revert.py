"""Undoes a task's code in a new commit, which keeps the log, says why and reopens the task."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.commits.user_commit import check_can_commit, commit_as_user
from gitaudit.config.config_toml import LOCK_PATH, Config, Generated
from gitaudit.config.loop_toml import settings_at
from gitaudit.generated.generators import regenerate, seal, stale_groups
from gitaudit.git.commit import Commit
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.replay import replay
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import check_out, restore_paths, snapshot
from gitaudit.git.status import read_status
from gitaudit.history.reverts import REVERTS_TRAILER
from gitaudit.history.task_history import load_with_history
from gitaudit.log.layout import is_log_file
from gitaudit.log.rotation import add_entry
from gitaudit.log.worktree import current_config, read_current, user_entry
from gitaudit.record import MAX_SUBJECT_LENGTH, parse_records
from gitaudit.runs.lock import require_no_loop
from gitaudit.sandbox.wrapper import open_sandbox
from gitaudit.tasks import Task, TaskList
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.globs import matcher, with_parents
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import listed, one_line


class Reverted(NamedTuple):
    task: Task
    undone: str
    commit: str
    files: list[str]
    built_on_it: list[str]
    """The done tasks that depend on this one."""


class _Undo(NamedTuple):
    changes: Sequence[FileChange] = ()
    to_run: Sequence[Generated] = ()
    """The groups that later commits affected too, so that no earlier output is right for them."""


def revert_task(repo: Repo, path: str, name: str, reason: str, keep_code: bool) -> Reverted:
    """All or nothing: on any error, the files, the index and HEAD are as they were."""
    require_no_loop(repo)
    check_can_commit(repo)
    config = current_config(repo)
    tasks, history = load_with_history(repo, path)
    task = tasks.named(name)
    if not (done_by := history[task.id].done_by):
        raise GitauditError(
            f"{task.id} is reverted already"
            if history[task.id].reverted
            else f"no iteration on this branch finished {task.id}",
            "`gitaudit tasks` shows each task's state. Undo other commits with `git revert`.",
        )
    done = repo.objects.commit(done_by)
    undo = _Undo() if keep_code else _plan(repo, config, tasks, task, done)
    files = tasks.reopened(task)
    _require_clean(repo, undo, [*files, config.log.path, LOCK_PATH])
    before = snapshot(repo)
    try:
        changed = _apply(repo, config, undo, before)
        code = [path for path in changed if path != LOCK_PATH]
        entry = user_entry(repo, _entry_fields(task, done, reason, code))
        files[config.log.path] = add_entry(read_current(repo, config.log.path), entry, config.log)
        commit = commit_as_user(repo, files, _message(task, done, reason), changed)
    except BaseException:
        ours = {LOCK_PATH, *(change.path for change in undo.changes)}
        regenerated = matcher(glob for group in undo.to_run for glob in group.paths)
        restore_paths(repo, before, lambda path: path in ours or regenerated(path))
        raise
    for removed in (change.path for change in undo.changes if not change.new):
        with suppress(OSError):
            os.removedirs(Path(repo.root, removed).parent)
    later = [
        other for other in tasks.tasks if other.state == "done" and task.id in other.depends_on
    ]
    return Reverted(task, done.id, commit, code, [other.id for other in later])


def _plan(repo: Repo, config: Config, tasks: TaskList, task: Task, done: Commit) -> _Undo:
    by_hand = f"Undo it by hand and commit, then run `gitaudit revert {task.id} --keep-code`."
    if sum(record.status == "done" for record in parse_records(done.message).records) > 1:
        raise GitauditError(f"{done.id[:12]} squashes {task.id} with other tasks", by_hand)
    its = tree_changes(repo, done.parents[0] if done.parents else None, done.id)
    since = [change.path for change in tree_changes(repo, done.id, "HEAD")]
    affected_since = stale_groups(config, since)
    affected = stale_groups(config, (change.path for change in its))
    to_run = [group for group in affected if group in affected_since]
    stays = _staying(config, tasks, to_run)
    earlier = {change.path: change.old for change in its if not stays(change.path)}
    merged = replay(repo, done.id, with_entries(repo, done.tree, earlier), "HEAD")
    if merged.conflicts:
        later = repo.text(
            "log", "-10", "--format=  %h %s", f"{done.id}..HEAD", "--", *merged.conflicts[:100]
        )
        raise GitauditError(
            f"{task.id} was not reverted, and nothing changed: "
            f"later commits build on it in {listed(merged.conflicts)}\n{later}",
            f"Revert those first, newest first. Otherwise:\n{by_hand}",
            EXIT_VIOLATIONS,
        )
    return _Undo(tree_changes(repo, "HEAD", merged.tree), to_run)


def _staying(config: Config, tasks: TaskList, to_run: list[Generated]) -> Callable[[str], bool]:
    regenerated = matcher(glob for group in to_run for glob in group.paths)
    own = {LOCK_PATH, *tasks.paths}
    return lambda path: path in own or is_log_file(path, config.log) or regenerated(path)


def _require_clean(repo: Repo, undo: _Undo, also: list[str]) -> None:
    """Unsaved work may stay where it is, unless the revert would overwrite it or commit it."""
    status = read_status(repo)
    touched = {*also, *(change.path for change in undo.changes)}
    folders = {folder for path in touched for folder in with_parents(path)}
    in_the_way = [
        path
        for path in (*status.dirty, *status.ignored)
        if (path in folders and not Path(repo.root, path).is_dir())
        or not touched.isdisjoint(with_parents(path))
        or (undo.to_run and path in status.dirty)
    ]
    in_the_way += [
        change.path
        for change in undo.changes
        if not change.old and Path(repo.root, change.path).is_file()
    ]
    if in_the_way:
        raise GitauditError(
            f"uncommitted work is in the way: {listed(sorted(set(in_the_way)))}",
            "Commit, stash or move it, then run the command again.",
        )


def _apply(repo: Repo, config: Config, undo: _Undo, before: str) -> list[str]:
    """Change the work tree, and return the paths to commit."""
    check_out(repo, {change.path: change.new for change in undo.changes})
    paths = [change.path for change in undo.changes]
    if groups := [group for group in config.generated if any(map(matcher(group.paths), paths))]:
        seal(repo, config, groups, only=paths)
        paths.append(LOCK_PATH)
    if undo.to_run:
        settings = settings_at(repo)
        sandbox = open_sandbox(repo, settings.sandbox)  # an agent may have written the generator
        regenerate(repo, config, undo.to_run, sandbox, settings.caps.check_timeout)
        paths += [change.path for change in tree_changes(repo, before, snapshot(repo))]
    return list(dict.fromkeys(paths))


def _entry_fields(task: Task, done: Commit, reason: str, code: list[str]) -> dict[str, str]:
    undid = f"Undid {done.id[:12]} in {listed(code)}" if code else "Left the code as it is"
    return {
        "Harness": "gitaudit revert",
        "Task": f"{task.id}: {task.title}",
        "Intent": f"Revert {task.id}",
        "Actions": f"{undid}, and reopened the task.",
        "Deviations/Errors": reason or "No reason was given.",
    }


def _message(task: Task, done: Commit, reason: str) -> str:
    subject = one_line(mask_secrets(f"Revert {task.id}: {task.title}"), MAX_SUBJECT_LENGTH)
    why = f"Reason: {one_line(mask_secrets(reason), 2000)}\n\n" if reason else ""
    return f"{subject}\n\n{why}{REVERTS_TRAILER}: {done.id}\n"
