"""`gitaudit stop`."""

import time

import click

from gitaudit.cli.options import one_address, run_option
from gitaudit.git.repo import Repo
from gitaudit.runs.lock import live_loop
from gitaudit.runs.stopping import ask_to_stop, current_loops
from gitaudit.views.output import say

_WAIT_SECONDS = 30


@click.command("stop")
@click.argument("address", metavar="[RUN]", required=False)
@run_option
@click.option("--now", is_flag=True, help="Stop the agent immediately. Its work is kept.")
def command(address: str | None, run: str | None, now: bool) -> None:
    """Stop the current run once its iteration ends.

    Without RUN, it stops the run in this work tree, or else every run in the repository.

    \b
    Example:
      gitaudit stop
      gitaudit stop --now
    """
    repo = Repo.open()
    run = one_address(address, run)
    if run is None:
        loops = current_loops(repo)
    else:
        from gitaudit.history.address import find_live_loops

        loops = find_live_loops(repo, run)
    if not loops:
        say(f"No run is live in {repo.folder} or its other work trees.")
    for owner in loops.values():
        ask_to_stop(owner, now=now)
    give_up = time.monotonic() + _WAIT_SECONDS
    for git_dir, owner in loops.items():
        while now and live_loop(git_dir) == owner and time.monotonic() < give_up:
            time.sleep(0.05)
        if not now:
            say(f"Run {owner.run} will end after this iteration; `gitaudit stop --now` is quicker.")
        elif live_loop(git_dir) == owner:
            say(f"Run {owner.run} is still ending; `gitaudit follow` shows where it is.")
        else:
            say(f"Run {owner.run} has ended. The next run goes on from its work.")
