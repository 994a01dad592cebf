"""`gitaudit tasks`."""

import click

from gitaudit.cli.options import json_option, tasks_option
from gitaudit.git.repo import Repo
from gitaudit.history.nights import load_with_nights
from gitaudit.history.task_history import task_list_path
from gitaudit.history.unreviewed import find_unreviewed, nights_among
from gitaudit.history.verified_attempts import only_verified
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
    path = task_list_path(repo, tasks_path)
    tasks, history, nights = load_with_nights(repo, path, nights_among(repo, waiting))
    branches = {task_id: night.name for task_id, night in nights.items()}
    history = only_verified(repo, history)
    if as_json:
        print_json(tasks_document(tasks, history, branches))
    else:
        print_tasks(tasks, history, branches)
        print_unmerged(waiting)
