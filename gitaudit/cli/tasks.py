"""`gitaudit tasks`."""

import click

from gitaudit.cli.options import json_option, tasks_option
from gitaudit.git.repo import Repo
from gitaudit.history.standings import read_standings
from gitaudit.history.task_history import task_list_path
from gitaudit.history.unreviewed import find_unreviewed
from gitaudit.views.output import print_json
from gitaudit.views.tasks import print_tasks, print_unmerged, tasks_document


@click.command("tasks")
@tasks_option
@json_option
def command(tasks_path: str | None, as_json: bool) -> None:
    """List the tasks, with their state, attempts and cost so far.

    \b
    Example:
      gitaudit tasks
      gitaudit tasks --tasks docs/plans/search.md --json
    """
    repo = Repo.open()
    waiting = find_unreviewed(repo)
    standings = read_standings(repo, task_list_path(repo, tasks_path), waiting).verified(repo)
    if as_json:
        print_json(tasks_document(standings))
    else:
        print_tasks(standings)
        print_unmerged(waiting)
