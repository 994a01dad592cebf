"""`gitaudit steer`."""

import os
import sys

import click

from gitaudit.git.repo import Repo
from gitaudit.loop.workspace.steering import MAX_BYTES, leave_message, read_message
from gitaudit.runs.stopping import current_loops
from gitaudit.views.output import say


@click.command("steer")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--run", metavar="RUN", help="Which run gets it, if several are in progress.")
def command(words: tuple[str, ...], run: str | None) -> None:
    """Send a message to the next iteration, or answer its question. `-` reads TEXT from stdin.

    The message is delivered once, and noted in the log. If no run is in progress, the next run gets
    it.

    \b
    Example:
      gitaudit steer "Use Postgres, not SQLite"
    """
    repo = Repo.open()
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if words == ("-",) else os.fsencode(" ".join(words))
    text = read_message(data, "the steering")
    if run is None:
        loops = current_loops(repo)
    else:
        from gitaudit.history.address import find_live_loops

        loops = find_live_loops(repo, run)
    if not loops:
        leave_message(repo.common_dir, None, text)
        say("No run is live. The first iteration of the next `gitaudit run` gets this.")
    for git_dir, owner in loops.items():
        leave_message(repo.common_dir, git_dir, text)
        say(f"The next iteration of run {owner.run} gets this.")
