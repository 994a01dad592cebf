"""Runs a set-up command on many repositories, each as its owner, going on past a failure."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence

import click

from gitaudit.cli.failure import complain, explained
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.owner import owner_to_run_as, run_as
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import say

_OURSELVES = -1

repos_argument = click.argument("paths", metavar="[REPO]...", nargs=-1, type=click.Path())


def for_each_repo(
    paths: Sequence[str], same_command: Sequence[str], action: Callable[[Repo], None]
) -> int:
    """`same_command` is this call without its paths, for another owner to run."""
    by_owner: dict[int, list[str]] = defaultdict(list)
    for path in paths or ["."]:
        by_owner[owner_to_run_as(path) or _OURSELVES].append(os.path.abspath(path))
    codes = []
    for path in by_owner.pop(_OURSELVES, []):
        if paths:
            say(path, "cyan")
        try:
            action(Repo.open(path))
        except GitauditError as error:
            codes.append(complain(error))
        except OSError as error:
            hint = "Run this as the repository's owner, or as root."
            codes.append(complain(explained(error, hint)))
    for owner, theirs in by_owner.items():
        try:
            codes.append(run_as(owner, [*same_command, "--", *theirs]))
        except GitauditError as error:
            codes.append(complain(error))
    return next(filter(None, codes), 0)
