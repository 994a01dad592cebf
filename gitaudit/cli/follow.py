"""`gitaudit follow`."""

import time

import click

from gitaudit.cli.options import json_option, one_address, run_option
from gitaudit.git.repo import Repo
from gitaudit.runs import folders
from gitaudit.runs.events import read_events
from gitaudit.runs.lock import live_loops
from gitaudit.runs.status import current_run, has_events, read_status
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import say
from gitaudit.views.run.live import choose_mode, watcher
from gitaudit.views.run.status import AFTER_A_CRASH, print_status


@click.command("follow")
@click.argument("address", metavar="[RUN]", required=False)
@run_option
@json_option
def command(address: str | None, run: str | None, as_json: bool) -> None:
    """Print the current run's events so far, then each new one until the run ends.

    RUN names another run in this clone. Ctrl-C stops only the watching, never the run.

    \b
    Example:
      gitaudit follow
      gitaudit follow --json | jq -r 'select(.kind == "step").step'
    """
    repo = Repo.open()
    if run := one_address(address, run):
        from gitaudit.history.address import find_run

        run = folders.require_run(repo.common_dir, find_run([repo], run))
    else:
        run = current_run(repo.git_dir, repo.common_dir)
    if not run:
        if as_json:
            say(f"Idle: no run in {folders.runs_folder(repo.common_dir)}", err=True)
        else:
            print_status(read_status(repo.git_dir, repo.common_dir))
        return
    _await_events(repo.common_dir, run)
    ended = False
    with watcher(choose_mode(as_json), outlive_reader=False) as draw:
        for event in read_events(folders.run_folder(repo.common_dir, run), tail=True):
            draw(event)
            ended = ended or event["kind"] == "run_ended"
    if not ended:
        say(f"Run {run} crashed. {AFTER_A_CRASH}", "red", err=True)


def _await_events(common_dir: str, run: str) -> None:
    """Wait for the run's first event, which a loop writes just after it takes the lock."""
    while not has_events(common_dir, run):
        if all(owner.run != run for owner in live_loops()):
            raise GitauditError(
                f"run {run} has no events in {folders.run_folder(common_dir, run)}",
                f"`gitaudit show {run}` reads its record from git.",
            )
        time.sleep(0.05)
