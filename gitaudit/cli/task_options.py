"""The option that names a task list."""

import os

import click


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
