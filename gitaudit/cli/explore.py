"""`gitaudit explore`: browse runs in the terminal."""

import os
import re
import sys

import click

from gitaudit.cli.selection import selection_options
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection, is_repository
from gitaudit.history.transcripts import choose_streams
from gitaudit.transcripts.stream_file import STDIN, is_stream_file
from gitaudit.util.errors import GitauditError


@click.command("explore")
@click.argument(
    "targets", metavar="[ADDRESS | RANGE | REPO | FILE]...", nargs=-1, type=click.Path()
)
@selection_options
def command(targets: tuple[str, ...], selection: Selection) -> None:
    """Browse and review runs, iterations and transcripts. Press ? inside for the keys.

    ADDRESS is the run, task, iteration, commit or row to open. Without options it shows all of
    history. FILE is an agent's saved output, or a folder of such files.

    \b
    Example:
      gitaudit explore
      gitaudit explore 20260314-0215/7/42
      gitaudit explore --since 7d ~/src/api ~/src/web
      gitaudit explore history/iteration-7.json
    """
    folders = list(filter(is_repository, targets))
    files = [each for each in targets if is_stream_file(each) and each not in folders]
    others = [each for each in targets if each not in (*folders, *files)]
    ranges = tuple(each for each in others if re.search(r"[^./]\.\.|^\.\.\w", each))
    addresses = [each for each in others if each not in ranges]
    if files and len(files) < len(targets):
        raise GitauditError(
            f"{files[0]} is not a repository, and saved output is opened by itself",
            "Give only files, or only repositories and an address.",
        )
    if len(addresses) > 1:
        raise GitauditError(
            f"neither {addresses[0]} nor {addresses[1]} is a folder", "Give one address at most."
        )
    streams = choose_streams(files, selection) if files else []
    if any(stream.path == STDIN for stream in streams):
        raise GitauditError("explore reads its keys from stdin", "Save the output to a file.")
    repos = [] if streams else [Repo.open(folder) for folder in folders] or [Repo.open()]
    if not (sys.stdin.isatty() and sys.stderr.isatty() and sys.stdout.isatty()):
        raise GitauditError(
            "explore needs a terminal", "In a script, use `gitaudit runs`, `outline` or `show`."
        )
    from gitaudit.views.explorer.app import Explorer
    from gitaudit.views.explorer.navigation import find

    start = find(repos, addresses[0]) if addresses else None
    explorer = Explorer(repos, selection._replace(revisions=ranges), start, streams)
    sys.setswitchinterval(0.001)  # the threads that read history must not hold up a key
    # Without the mouse, the terminal keeps its own selection and turns the wheel into arrows.
    explorer.run(mouse=False)
    if explorer.crash:
        raise explorer.crash
    # An ordinary exit would first free all that was read, and wait on threads that still read.
    os._exit(explorer.return_code or 0)
