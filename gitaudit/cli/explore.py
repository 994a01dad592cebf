"""`gitaudit explore`: browse runs in the terminal."""

import os
import sys

import click

from gitaudit.cli.selection import selection_options
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.util.errors import GitauditError


@click.command("explore")
@click.argument("targets", metavar="[ADDRESS] [REPOSITORY]...", nargs=-1, type=click.Path())
@selection_options
def command(targets: tuple[str, ...], selection: Selection) -> None:
    """Browse and review runs, iterations and transcripts. Press ? inside for the keys.

    ADDRESS is the run, task, iteration, commit or row to open. Without options it shows all of
    history.

    \b
    Example:
      gitaudit explore
      gitaudit explore 20260314-0215/7/42
      gitaudit explore --since 7d ~/src/api ~/src/web
    """
    folders = [target for target in targets if os.path.isdir(target)]
    addresses = [target for target in targets if target not in folders]
    if len(addresses) > 1:
        raise GitauditError(
            f"neither {addresses[0]} nor {addresses[1]} is a folder", "Give one address at most."
        )
    repos = [Repo.open(folder) for folder in folders] or [Repo.open()]
    if not (sys.stdin.isatty() and sys.stderr.isatty() and sys.stdout.isatty()):
        raise GitauditError(
            "explore needs a terminal", "In a script, use `gitaudit runs`, `outline` or `show`."
        )
    from gitaudit.views.explorer.app import Explorer
    from gitaudit.views.explorer.navigation import find

    explorer = Explorer(repos, selection, find(repos, addresses[0]) if addresses else None)
    sys.setswitchinterval(0.001)  # the threads that read history must not hold up a key
    # Without the mouse, the terminal keeps its own selection and turns the wheel into arrows.
    explorer.run(mouse=False)
    if explorer.crash:
        raise explorer.crash
    # An ordinary exit would first free all that was read, and wait on threads that still read.
    os._exit(explorer.return_code or 0)
