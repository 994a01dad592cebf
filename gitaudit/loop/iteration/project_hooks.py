"""Runs a project's pre-commit checks on a task's files, and takes the edits of their fixers."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.fresh.staged import staging
from gitaudit.gate.policy import policy_at
from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.diff import TreeEntry, tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.scratch_git_dir import staged_paths
from gitaudit.git.snapshot import MAX_FILE_BYTES, check_out, is_within, take_snapshot
from gitaudit.git.trees import TreeReader
from gitaudit.log.layout import is_log_file
from gitaudit.loop.iteration.checks import CheckSetup, run_past_own_text
from gitaudit.sandbox.process import Finished
from gitaudit.util.text import listed, one_line

Fixes = dict[str, TreeEntry | None]


class Hooked(NamedTuple):
    finished: dict[str, Finished]
    """How each command ended, the last time that it ran."""
    fixes: Fixes


def run_hooks(setup: CheckSetup, base: str, tree: str, task_files: Collection[str] = ()) -> Hooked:
    """Run `hooks` on the change from `base` to `tree`, and once more if they edit any file.

    The work tree must hold `tree`. Edits to `task_files` and to the log are undone.
    """
    if not setup.settings.hooks:
        return Hooked({}, {})
    hooked = _run_once(setup, base, tree, task_files)
    if hooked.fixes and not setup.should_stop():
        if setup.reporter:
            text = one_line(f"The hooks fixed {listed(list(hooked.fixes))}. Running them again.")
            setup.reporter.events.emit("notice", text=text, level="info")
        again = _run_once(setup, base, with_entries(setup.repo, tree, hooked.fixes), task_files)
        hooked = Hooked(again.finished, hooked.fixes | again.fixes)
    for command, finished in hooked.finished.items():
        if setup.reporter and finished.ending != "stopped":
            setup.reporter.ended(command, finished)
    return hooked


def _run_once(setup: CheckSetup, base: str, tree: str, task_files: Collection[str]) -> Hooked:
    repo = setup.repo
    policy = policy_at(repo, base)
    # The log and generated files are not the task's to fix, so they are not among the staged ones.
    changes = tree_changes(repo, base, tree)
    guarded = {change.path: change.new for change in changes if policy.is_guarded(change.path)}
    head = base
    if guarded:
        head = unsigned_commit(repo, with_entries(repo, base, guarded), [base], "Guarded files")
    before = take_snapshot(repo, tree, max_bytes=MAX_FILE_BYTES).tree
    finished = {}
    with staging(repo, setup.sandbox, head, tree) as staged:
        setup = replace(setup, sandbox=staged.sandbox)
        for command in setup.settings.hooks:
            if setup.reporter:
                setup.reporter.started(command)
            finished[command] = run_past_own_text(setup, staged.preamble + command)
            if finished[command].ending == "stopped":
                return Hooked(finished, {})
        added = set(staged_paths(repo, staged.git_dir))
    trees = TreeReader(repo.objects)
    fixes: Fixes = {}
    undone: Fixes = {}
    for change in take_snapshot(repo, before, max_bytes=MAX_FILE_BYTES).changes:
        path = change.path
        if is_log_file(path, policy.config.log) or is_within(path, [LOCK_PATH, *task_files]):
            undone[path] = change.old
        elif change.old == trees.file(tree, path) and (change.old or path in added):
            fixes[path] = change.new
    check_out(repo, undone)
    return Hooked(finished, fixes)
