"""The option that names a task list."""

import os

import click


def _from_here(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    """A path is from the current folder if it is there, and otherwise from the root."""
    return os.path.abspath(path) if path and os.path.exists(path) else path


tasks_option = click.option(
    "--tasks",
    "tasks_path",
    type=click.Path(),
    callback=_from_here,
    help="The task list: a Markdown or JSON file, or a folder of tickets.",
)
