"""`gitaudit outline`."""

from collections.abc import Collection

import click

from gitaudit.cli.options import json_option
from gitaudit.cli.row_options import kind_option, targets_argument
from gitaudit.cli.selection import selection_options
from gitaudit.history.selection import Selection
from gitaudit.history.transcripts import choose_transcripts
from gitaudit.views.transcript.outline import print_outline


@click.command("outline")
@targets_argument
@kind_option
@selection_options
@json_option
def command(
    targets: tuple[str, ...], kinds: Collection[str], selection: Selection, as_json: bool
) -> None:
    """List what the agent did, as short rows; by default, in the newest run.

    `gitaudit show ADDRESS` expands a row. A FILE is any agent's saved stream, and - is stdin.

    \b
    Example:
      gitaudit outline
      gitaudit outline latest/3 --kind tool_call
      gitaudit outline --task US-04
      gitaudit outline history/iteration-7.json
    """
    print_outline(choose_transcripts(targets, selection), kinds, as_json)
