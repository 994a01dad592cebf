"""`gitaudit tasks`."""

import click

from gitaudit.cli.options import json_option, tasks_option
from gitaudit.git.repo import Repo
from gitaudit.history.task_history import load_with_history, task_list_path
from gitaudit.history.verified_attempts import only_verified
from gitaudit.views.output import print_json
from gitaudit.views.tasks import print_tasks, tasks_document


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
    tasks, history = load_with_history(repo, task_list_path(repo, tasks_path))
    history = only_verified(repo, history)
    if as_json:
        print_json(tasks_document(tasks, history))
    else:
        print_tasks(tasks, history)
