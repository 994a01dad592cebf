"""`gitaudit outline`."""

from collections.abc import Collection

import click

from gitaudit.cli.options import json_option
from gitaudit.cli.selection import kind_option, selection_options, targets_argument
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
    """Summarise what the agent did, one transcript row per line. The default is the newest run.

    `gitaudit show ADDRESS` prints a row in full. FILE is an agent's saved output; - is stdin.

    \b
    Example:
      gitaudit outline
      gitaudit outline latest/3 --kind tool_call
      gitaudit outline --task US-04
      gitaudit outline history/iteration-7.json
    """
    print_outline(choose_transcripts(targets, selection), kinds, as_json)
