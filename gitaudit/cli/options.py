"""Options and argument handling that many commands share. `status` imports this: keep it light."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
since_option = click.option(
    "--since", metavar="TIME", help="Start here: 30m, 12h, 3d, yesterday or a date."
)
until_option = click.option(
    "--until", metavar="TIME", help="End here; the same forms as --since. A day is included whole."
)
run_option = click.option("--run", metavar="ID", help="Only this run.")
task_option = click.option("--task", metavar="ID", help="Only this task.")
repo_argument = click.argument("folder", metavar="[REPO]", required=False, type=click.Path())

Command = Callable[..., Any]


def csv_and_json_options(function: Command) -> Command:
    """Add `--csv` and `--json` to a command that prints a table."""

    @wraps(function)
    def with_one_format(*arguments: Any, **options: Any) -> Any:
        if options["as_csv"] and options["as_json"]:
            raise GitauditError("--csv contradicts --json", "Give one of them.")
        return function(*arguments, **options)

    csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
    return csv_option(json_option(with_one_format))


def one_address(*given: str | None) -> str | None:
    """Return the address, for a command that takes it as an argument or by `--run` or `--task`."""
    addresses = [each for each in given if each is not None]
    if len(addresses) > 1:
        raise GitauditError(f"{addresses[0]} and {addresses[1]} are two addresses", "Give one.")
    return next(iter(addresses), None)


def path_from_root(repo: Repo, typed: str) -> str:
    """Convert a path that the user typed in any folder to one from the repository's root."""
    folder, name = os.path.split(os.path.abspath(typed.replace("\\", "/")))
    path = os.path.relpath(os.path.join(os.path.realpath(folder), name), repo.root)
    if path.split("/")[0].lower() in (".", "..", ".git") or not path.isprintable():
        raise GitauditError(
            f"{typed!r} is not a path inside the work tree",
            f"Name a file or folder in {repo.root}.",
        )
    return path


def _from_here(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    """Resolve a path from the current folder if it exists there; else leave it for the root."""
    return os.path.abspath(path) if path and os.path.exists(path) else path


tasks_option = click.option(
    "--tasks",
    "tasks_path",
    type=click.Path(),
    callback=_from_here,
    help="The task list: a Markdown or JSON file, or a folder of tickets.",
)
