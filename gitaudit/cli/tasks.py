"""`gitaudit tasks`."""

import os

import click

from gitaudit.cli.options import csv_and_json_options, repo_argument, tasks_option
from gitaudit.git.repo import Repo
from gitaudit.history.standings import read_standings
from gitaudit.history.task_history import task_list_path
from gitaudit.history.unreviewed import find_unreviewed
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import print_json
from gitaudit.views.tasks import print_tasks, print_tasks_csv, print_unmerged, tasks_document


@click.command("tasks")
@repo_argument
@tasks_option
@csv_and_json_options
def command(folder: str | None, tasks_path: str | None, as_csv: bool, as_json: bool) -> None:
    """List the tasks, with their state, attempts and cost so far.

    \b
    Example:
      gitaudit tasks
      gitaudit tasks --tasks docs/plans/search.md --json
    """
    if folder and os.path.isfile(folder):
        raise GitauditError(f"{folder} is not a repository", f"For a list, use --tasks {folder}.")
    repo = Repo.open(folder)
    waiting = find_unreviewed(repo)
    standings = read_standings(repo, task_list_path(repo, tasks_path), waiting).verified(repo)
    if as_csv:
        print_tasks_csv(standings)
    elif as_json:
        print_json(tasks_document(standings))
    else:
        print_tasks(standings)
        print_unmerged(waiting)
