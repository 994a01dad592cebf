"""Options and argument handling that many commands share. `status` imports this: keep it light."""

import os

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
