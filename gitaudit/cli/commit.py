"""`gitaudit commit`."""

import signal
from functools import partial
from typing import Any

import click

from gitaudit.cli.options import json_option, tasks_option
from gitaudit.config.loop_toml import MAX_CAP
from gitaudit.git.repo import Repo
from gitaudit.record import STATUSES
from gitaudit.util.text import one_line
from gitaudit.util.times import parse_duration
from gitaudit.views.output import print_json, say


@click.command("commit")
@click.argument("task")
@click.option(
    "-m", "--title", metavar="TEXT", help="The task's title. Required if it is in no task list."
)
@click.option(
    "--status",
    type=click.Choice(STATUSES, case_sensitive=False),
    metavar="STATUS",
    default="done",
    help=f"One of {', '.join(STATUSES)}. The default is done.",
)
@click.option("--reason", metavar="TEXT", help="Why it is not done, or why it needed no change.")
@click.option(
    "--agent", metavar="NAME", default="agent", help="The agent's name; selects the signing key."
)
@click.option("--model", metavar="NAME", help="The model that the agent used.")
@click.option("--intent", metavar="TEXT", default="", help="What the agent set out to do.")
@click.option("--actions", metavar="TEXT", default="", help="What it did.")
@click.option("--deviations", metavar="TEXT", default="", help="What went wrong.")
@click.option("--learned", metavar="TEXT", default="", help="What the next agent should know.")
@click.option(
    "--tests-changed", metavar="WHY", default="", help="Why the old tests no longer hold."
)
@click.option("--cost", type=float, metavar="USD", help="What the iteration cost.")
@click.option("--duration", metavar="TIME", default="0s", help="How long it took, like 5m.")
@click.option("--run", metavar="ID", envvar="GITAUDIT_RUN", help="Add the iteration to this run.")
@click.option("--harness", metavar="NAME", help="The loop or program that ran the agent.")
@click.option(
    "--leave-out",
    metavar="PATH",
    type=click.Path(),
    multiple=True,
    help="A hidden edit, or one in a submodule, that is no part of the task.",
)
@click.option("--staged", is_flag=True, help="Take and check only what is staged.")
@tasks_option
@json_option
def command(as_json: bool, **facts: Any) -> None:
    """Commit one iteration made outside `run`, with a log entry and the agent's signature.

    If the status is done, it runs the generators, the rules and the checks. If they pass, it
    commits every change in the work tree, lists the new files among them, and ticks the task. With
    any other status it commits only the log entry, and leaves your files as they are.

    \b
    Example:
      gitaudit commit US-04 --staged --agent claude --actions "Added the login form"
      gitaudit commit US-05 --status blocked --reason "No API key"
      gitaudit commit fix-typo --title "Fix a typo in the README"
    """
    from gitaudit.loop.iteration.log_entry import Summary
    from gitaudit.loop.manual_commit import ManualIteration, commit_iteration

    repo = Repo.open()
    facts["duration"] = parse_duration(facts["duration"])
    for name in ("cost", "duration"):
        if not 0 <= (facts[name] or 0) <= MAX_CAP:
            raise click.BadParameter(f"it must be from 0 to {MAX_CAP:,}.", param_hint=f"--{name}")
    if not facts["task"].strip() or not facts["agent"].strip():
        raise click.UsageError("Neither TASK nor --agent can be empty.")
    if facts["status"] != "done" and not facts["reason"]:
        raise click.UsageError(f"--status {facts['status']} needs a --reason.")
    summary = Summary(*(facts.pop(name) for name in Summary._fields))
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that unstaged files are put back
        signal.signal(number, signal.default_int_handler)
    given = ManualIteration(summary=summary, **facts)
    commit, record, new_files = commit_iteration(repo, given, partial(say, err=True))
    if as_json:
        print_json(
            {
                "commit": commit,
                **{name: getattr(record, name) for name in ("run", "iteration", "task", "status")},
                "new_files": new_files,
            }
        )
    else:
        say(f"{commit[:8]} {record.task} {record.status} ({record.run}/{record.iteration})")
        for path in new_files:
            say(f"  new file: {one_line(path, len(path))}")
        if new_files and not given.staged:
            say("Every change in the work tree was taken. To choose, use `git add` and --staged.")
        if record.replay:
            say(f"Old tests: {record.replay.summary}")
