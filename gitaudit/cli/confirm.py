"""`gitaudit confirm`."""

import os
from collections.abc import Collection

import click

from gitaudit.git.repo import Repo
from gitaudit.runs.confirmation import (
    SETTINGS,
    confirm,
    describe,
    find_unconfirmed,
    require_confirmed,
    unconfirmed_error,
)
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import say


@click.command("confirm")
@click.argument("commits", metavar="[COMMIT]...", nargs=-1)
def command(commits: tuple[str, ...]) -> None:
    """Accept, on this machine, loop settings from a commit that no enrolled person signed.

    That is needed once for `notify`, `command`, `copy` and `[sandbox]`, since they reach outside
    the sandbox. With no COMMIT, it shows what is waiting and asks. With one, it accepts what that
    commit set and asks nothing.

    \b
    Example:
      gitaudit confirm
    """
    repo = Repo.open()
    if not commits and repo.resolve("HEAD"):
        ask_on_terminal(repo)
        require_confirmed(repo, "HEAD")
        say("No setting of this branch waits for confirmation.")
    for typed in commits:
        if not (commit := repo.resolve(typed)):
            raise GitauditError(f"{typed} names no commit", "`gitaudit confirm` lists them.")
        if waiting := [each for each in find_unconfirmed(repo, commit) if each.commit.id == commit]:
            confirm(waiting)
            say(f"Confirmed, though {describe(waiting)}")
        else:
            say(f"{commit[:12]} set nothing that waits for confirmation.")


def ask_on_terminal(repo: Repo, settings: Collection[str] = SETTINGS) -> None:
    """Ask about HEAD's unconfirmed settings if someone is there to answer. Raise on a no."""
    if not (os.isatty(0) and os.isatty(2) and repo.resolve("HEAD")):
        return
    if waiting := find_unconfirmed(repo, "HEAD", settings):
        say(f"gitaudit: {describe(waiting)}", "yellow", err=True)
        if not click.confirm("They reach outside the sandbox. Use them on this machine?", err=True):
            raise unconfirmed_error(waiting)
        confirm(waiting)
