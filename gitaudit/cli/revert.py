"""`gitaudit revert`."""

import click

from gitaudit.cli.masking import StoresText
from gitaudit.cli.options import tasks_option
from gitaudit.git.repo import Repo
from gitaudit.history.named_task import list_in_use
from gitaudit.loop.revert import checkout_holding, revert_task
from gitaudit.util.text import counted, listed, one_line
from gitaudit.views.output import say


@click.command("revert", cls=StoresText)
@click.argument("task")
@click.option("--reason", "-m", metavar="TEXT", default="", help="The reason, for the log.")
@click.option("--keep-code", is_flag=True, help="Only record the reason and reopen the task.")
@tasks_option
def command(task: str, reason: str, keep_code: bool, tasks_path: str | None) -> None:
    """Undo a task's code in a new commit, and reopen the task. The log keeps its entries.

    \b
    Example:
      gitaudit revert US-04 --reason "It breaks login on Safari"
      gitaudit revert US-04 --keep-code --reason "The tests are missing"
    """
    here = Repo.open()
    path = list_in_use(here, tasks_path)
    repo = checkout_holding(here, path, task) if path else here
    done = revert_task(repo, path, task, reason.strip(), keep_code)
    where = "" if repo is here else f" on {repo.branch()}"
    say(f"Reverted {done.task.id}{where}: {one_line(done.task.title, 80)}", "green")
    rest = ", adds a log entry and reopens the task" if done.reopened else " and adds a log entry"
    say(
        f"Commit {done.commit[:12]} undoes {counted(len(done.files), 'file')} of "
        f"{listed([commit[:12] for commit in done.undone])}{rest}."
    )
    if done.dependents:
        say(f"These depend on it and are still done: {', '.join(done.dependents)}", "yellow")
