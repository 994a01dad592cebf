"""`gitaudit status`."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

import click

from gitaudit.cli.options import json_option, repo_argument, run_option
from gitaudit.git.repo import Repo
from gitaudit.runs.folders import require_run
from gitaudit.runs.status import EXIT_CODES, Status, live_statuses, read_status, run_status
from gitaudit.util.errors import GitauditError
from gitaudit.util.times import parse_duration
from gitaudit.views.output import print_json, say
from gitaudit.views.run.status import print_loops, print_status

MIN_INTERVAL, MAX_INTERVAL = 0.01, 86_400


@click.command()
@repo_argument
@run_option
@click.option("-f", "--follow", is_flag=True, help="Keep updating until the run ends.")
@click.option(
    "--interval", metavar="SECONDS", help="Time between updates; implies -f.  [default: 1]"
)
@click.option("--all", "everywhere", is_flag=True, help="List every running loop on this machine.")
@json_option
def command(
    folder: str | None,
    run: str | None,
    follow: bool,
    interval: str | None,
    everywhere: bool,
    as_json: bool,
) -> int:
    """Show what the loop is doing now.

    \b
    Exit codes:
      0  idle, complete or stopped    4  a limit or the cap
      1  error or crashed             5  blocked
      3  needs a decision             6  running

    \b
    Example:
      gitaudit status
      gitaudit status -f --interval 5
      gitaudit status --all --json
    """
    pause = _seconds(interval or "1")
    follow = follow or interval is not None
    if everywhere and (folder or run):
        raise GitauditError(f"--all contradicts {folder or '--run'}", "Give one of them.")
    read: Callable[[], Status] = _all_loops
    if not everywhere:
        repo = Repo.open(folder)
        read = partial(_status_in, repo, None if run is None else _run_named(repo, run))
    print_text = _print_all if everywhere else print_status
    if follow and not as_json and sys.stdout.isatty():
        from gitaudit.views.run.redraw import redrawing

        with redrawing() as redraw:
            for status in _watch(read, pause):
                redraw(partial(print_text, status))
    else:
        print_one = print_json if as_json else print_text
        for status, _ in groupby(_watch(read, pause) if follow else [read()]):
            print_one(status)
    return EXIT_CODES.get(status["state"], 1)


def _watch(read: Callable[[], Status], pause: float) -> Iterator[Status]:
    while (status := read())["state"] == "running":
        yield status
        time.sleep(pause)
    yield status


def _run_named(repo: Repo, address: str) -> str:
    from gitaudit.history.address import find_run

    return require_run(repo.common_dir, find_run([repo], address))


def _status_in(repo: Repo, run: str | None) -> Status:
    status = run_status(repo.common_dir, run) if run else read_status(repo.git_dir, repo.common_dir)
    if status["alive"]:
        return status
    from gitaudit.history.since_the_run import brought_up_to_date  # a live run needs no history

    return brought_up_to_date(repo, status)


def _all_loops() -> Status:
    loops = live_statuses()
    return {"state": "running" if loops else "idle", "loops": loops}


def _print_all(status: Status) -> None:
    if status["loops"]:
        print_loops(status["loops"])
    else:
        say("No loop is live on this machine.")


def _seconds(interval: str) -> float:
    try:
        seconds = float(interval)
    except ValueError:
        seconds = parse_duration(interval)
    if not MIN_INTERVAL <= seconds <= MAX_INTERVAL:
        raise GitauditError(
            f"--interval cannot be {interval}", f"Give from {MIN_INTERVAL} seconds to a day."
        )
    return seconds
