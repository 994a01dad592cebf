"""Tests work that is reported as done, for both `gitaudit run` and `gitaudit commit`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gitaudit.config.config_toml import Config
from gitaudit.generated.generators import GeneratorError, regenerate, stale_groups
from gitaudit.leaks.known import KnownSecrets
from gitaudit.leaks.scan import find_leaks
from gitaudit.loop.iteration.checks import CheckSetup, run_checks
from gitaudit.loop.iteration.replay import replay_old_tests
from gitaudit.loop.result import Result, leak_result, refused_result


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


class Validated(NamedTuple):
    result: Result
    tree: str
    """The tree to commit if the result is done: the candidate's, with regenerated files."""


def validate(
    setup: CheckSetup,
    config: Config,
    candidate: Candidate,
    secrets: KnownSecrets,
    snapshot: Callable[[], str],
    may_restore: Callable[[], bool] = lambda: True,
) -> Validated:
    """Regenerate stale files, look for credentials, run the checks and replay, until one fails.

    If `runs_commands` is true, the work tree must hold the candidate. `snapshot` returns the work
    tree as a tree, and is called after the generators have run. `may_restore` is passed on.
    """
    tree = candidate.tree
    if stale_groups(config, candidate.paths):
        result = _regenerate(setup, config, candidate, may_restore)
        tree = snapshot()
        if not result.done:
            return Validated(result, tree)
    if leaks := find_leaks(setup.repo, secrets, candidate.base, tree):
        return Validated(leak_result(leaks), tree)
    result = run_checks(setup)
    if result.done:
        result = replay_old_tests(setup, candidate.base, tree, result, candidate.tests_changed)
    return Validated(result, tree)


def runs_commands(setup: CheckSetup, config: Config, candidate: Candidate) -> bool:
    """Return whether `validate` would run anything in the work tree."""
    return bool(setup.settings.checks or stale_groups(config, candidate.paths))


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
