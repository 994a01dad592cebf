"""Runs a set-up command on many repositories, each as its owner."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence

import click

from gitaudit.cli.failure import from_os_error, print_error
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.owner import owner_to_run_as, run_as
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import say

_CURRENT_USER = -1

repos_argument = click.argument("paths", metavar="[REPO]...", nargs=-1, type=click.Path())


def for_each_repo(
    paths: Sequence[str], arguments: Sequence[str], action: Callable[[Repo], None]
) -> int:
    """Run `action` on each repository, even after a failure. Return the first failing code.

    For another user's repository, gitaudit is run again as that user with `arguments`.
    """
    by_owner: dict[int, list[str]] = defaultdict(list)
    for path in paths or ["."]:
        by_owner[owner_to_run_as(path) or _CURRENT_USER].append(os.path.abspath(path))
    codes = []
    for path in by_owner.pop(_CURRENT_USER, []):
        if paths:
            say(path, "cyan")
        try:
            action(Repo.open(path if paths else None))
        except GitauditError as error:
            codes.append(print_error(error))
        except OSError as error:
            hint = "Run this as the repository's owner, or as root."
            codes.append(print_error(from_os_error(error, hint)))
    for owner, theirs in by_owner.items():
        try:
            codes.append(run_as(owner, [*arguments, "--", *theirs]))
        except GitauditError as error:
            codes.append(print_error(error))
    return next(filter(None, codes), 0)
