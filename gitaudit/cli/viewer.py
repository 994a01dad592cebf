"""`gitaudit viewer`: read or move the open explorer's cursor."""

from typing import Any

import click

from gitaudit.cli.options import json_option
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line
from gitaudit.views.explorer.viewer_socket import (
    NAVIGATE_TIMEOUT,
    ask,
    choose_explorer,
    open_explorers,
)
from gitaudit.views.output import print_json, say

id_option = click.option(
    "--id",
    "explorer_id",
    type=int,
    help="Which explorer, from `viewer list`. Default: the one last used on this repository.",
)


@click.group("viewer")
def command() -> None:
    """Read or move the cursor of an explorer that is open in another terminal.

    \b
    Example:
      gitaudit viewer get
      gitaudit viewer navigate 20260314-021500-7f3a/7/42
      gitaudit viewer list
    """


@command.command("get")
@id_option
@json_option
def get(explorer_id: int | None, as_json: bool) -> None:
    """Print the address and text of the row under the cursor.

    \b
    Example:
      gitaudit viewer get --json
    """
    _print_place(choose_explorer(explorer_id, _common_dir()), as_json)


@command.command("navigate")
@click.argument("address")
@id_option
@json_option
def navigate(address: str, explorer_id: int | None, as_json: bool) -> None:
    """Move the cursor to a run, an iteration or a row.

    \b
    Example:
      gitaudit viewer navigate 20260314-021500-7f3a/7/42
    """
    if explorer_id is None:
        explorer_id = choose_explorer(None, _common_dir())["id"]
    _print_place(ask(explorer_id, {"do": "navigate", "to": address}, NAVIGATE_TIMEOUT), as_json)


@command.command("list")
@json_option
def list_explorers(as_json: bool) -> None:
    """List your open explorers, most recently used first.

    \b
    Example:
      gitaudit viewer list
    """
    places = open_explorers()
    if as_json:
        print_json({"explorers": places})
        return
    for place in places:
        words = (str(place["id"]), place["repository"], place["view"], place["address"] or "")
        say("  ".join(map(one_line, words)).rstrip())
    if not places:
        say("No explorer is open. Start one with `gitaudit explore`.")


def _print_place(place: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(place)
        return
    say(f"{place['address'] or 'no address'}  ({place['view']} view, {place['repository']})")
    say(place["text"])


def _common_dir() -> str | None:
    try:
        return Repo.open().common_dir
    except GitauditError:  # outside a repository, any explorer will do
        return None
