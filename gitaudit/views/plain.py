"""Lines and JSON for commands that need no layout, and so need not load rich."""

import json
import os
from collections.abc import Mapping

import click

from gitaudit.text import printable

SCHEMA = 1


def say(text: str = "", colour: str | None = None, *, err: bool = False) -> None:
    """Print text that may hold other people's words."""
    line = printable(text)
    if colour and not os.environ.get("NO_COLOR"):
        line = click.style(line, dim=True) if colour == "dim" else click.style(line, fg=colour)
    click.echo(line, err=err)


def print_json(document: Mapping[str, object]) -> None:
    click.echo(json.dumps({"schema": SCHEMA, **document}))
