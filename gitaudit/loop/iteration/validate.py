"""Tests work that is reported as done, for both `gitaudit run` and `gitaudit commit`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gitaudit.config.config_toml import Config
from gitaudit.generated.generators import GeneratorError, regenerate, stale_groups
from gitaudit.git.edit_tree import with_entries
from gitaudit.leaks.known import KnownSecrets
from gitaudit.leaks.scan import find_leaks
from gitaudit.loop.iteration.checks import CheckSetup, run_checks
from gitaudit.loop.iteration.project_hooks import run_hooks
from gitaudit.loop.iteration.replay import replay_old_tests
from gitaudit.loop.result import Result, leak_result, refused_result
from gitaudit.loop.workspace.bytecode import drop_stale_bytecode


@dataclass(frozen=True)
class Candidate:
    """A change that is to be committed as done."""

    base: str
    """The commit that it was made on."""
    tree: str
    paths: Sequence[str]
    """The paths that it changes, generated ones included."""
    tests_changed: str = ""
    """The agent's reason for changing tests, if it gave one."""
    task_files: Collection[str] = ()
    """The task list's files or folder, which no fixer may change."""


class Validated(NamedTuple):
    result: Result
    tree: str
    """The tree to commit if the result is done: the candidate's, regenerated and fixed."""


def validate(
    setup: CheckSetup,
    config: Config,
    candidate: Candidate,
    secrets: KnownSecrets,
    snapshot: Callable[[], str],
    may_restore: Callable[[], bool] = lambda: True,
    on_fixed: Callable[[str], object] = lambda tree: None,
) -> Validated:
    """Regenerate stale files, run the hooks, look for credentials, then run the checks and replay.

    If `runs_commands` is true, the work tree must hold the candidate. `snapshot` returns the work
    tree as a tree, and is called after the generators have run. `may_restore` is passed on.
    `on_fixed` is given the tree with the edits of the project's fixers, if they made any.
    """
    tree = candidate.tree
    if runs_commands(setup, config, candidate):
        drop_stale_bytecode(setup.repo, tree)
    if stale_groups(config, candidate.paths):
        result = _regenerate(setup, config, candidate, may_restore)
        tree = snapshot()
        if not result.done:
            return Validated(result, tree)
    hooks, fixes = run_hooks(setup, candidate.base, tree, candidate.task_files)
    if fixes:
        tree = with_entries(setup.repo, tree, fixes)
        on_fixed(tree)
    if stale_groups(config, list(fixes)):
        fixed = replace(candidate, paths=[*candidate.paths, *fixes])
        result = _regenerate(setup, config, fixed, may_restore)
        tree = with_entries(setup.repo, snapshot(), fixes)
        if not result.done:
            return Validated(result, tree)
    if leaks := find_leaks(setup.repo, secrets, candidate.base, tree):
        return Validated(leak_result(leaks), tree)
    result = run_checks(setup, hooks)
    if result.done:
        result = replay_old_tests(setup, candidate.base, tree, result, candidate.tests_changed)
    return Validated(result, tree)


def runs_commands(setup: CheckSetup, config: Config, candidate: Candidate) -> bool:
    """Return whether `validate` would run anything in the work tree."""
    return bool(
        setup.settings.checks or setup.settings.hooks or stale_groups(config, candidate.paths)
    )


def _regenerate(
    setup: CheckSetup, config: Config, candidate: Candidate, may_restore: Callable[[], bool]
) -> Result:
    groups = stale_groups(config, candidate.paths)
    timeout = setup.settings.caps.check_timeout
    try:
        made = regenerate(
            setup.repo, config, groups, setup.sandbox, timeout, setup.should_stop, may_restore
        )
    except GeneratorError as error:
        reason, _, output = error.message.partition("\n")
        if setup.should_stop():
            return Result("interrupted", reason, output, advice=error.hint)
        return Result("failed", reason, output, advice=error.hint)
    return refused_result(made.hand_edits) if made.hand_edits else Result("done")
