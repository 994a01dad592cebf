"""`gitaudit outline`."""

from collections.abc import Collection

import click

from gitaudit.cli.options import csv_and_json_options
from gitaudit.cli.selection import kind_option, selection_options, targets_argument
from gitaudit.history.selection import Selection
from gitaudit.history.transcripts import choose_transcripts, follow_transcripts
from gitaudit.util.errors import GitauditError
from gitaudit.views.transcript.outline import follow_outline, print_outline


@click.command("outline")
@targets_argument
@kind_option
@click.option("-f", "--follow", is_flag=True, help="Print a live run's rows as they come.")
@selection_options
@csv_and_json_options
def command(
    targets: tuple[str, ...],
    kinds: Collection[str],
    follow: bool,
    selection: Selection,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Summarise what the agent did, one transcript row per line. The default is the newest run.

    `gitaudit show ADDRESS` prints a row in full. FILE is an agent's saved output; - is stdin.

    \b
    Example:
      gitaudit outline
      gitaudit outline latest/3 --kind tool_call
      gitaudit outline -f
      gitaudit outline --task US-04
      gitaudit outline history/iteration-7.json
    """
    if follow and as_csv:
        raise GitauditError("--csv contradicts -f", "Follow with --json, a row to a line.")
    if follow:
        follow_outline(follow_transcripts(targets, selection), kinds, as_json)
    else:
        print_outline(choose_transcripts(targets, selection), kinds, as_json, as_csv)
