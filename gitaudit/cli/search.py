"""`gitaudit search`."""

from collections.abc import Collection

import click

from gitaudit.agents.events import KINDS
from gitaudit.cli.options import csv_and_json_options
from gitaudit.cli.selection import kind_option, selection_options, targets_argument
from gitaudit.history.selection import Selection
from gitaudit.history.transcripts import choose_transcripts
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import MAX_CONTEXT, Search
from gitaudit.views.transcript.outline import print_search


@click.command("search")
@click.argument("pattern")
@targets_argument
@kind_option
@click.option("--regex", is_flag=True, help="PATTERN is a Python regular expression.")
@click.option("--case-sensitive", is_flag=True, help="Match letter case exactly.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=0),
    default=100,
    show_default=True,
    help="Stop after N matches; 0 for all.",
)
@click.option(
    "--context",
    metavar="N",
    type=click.IntRange(0, MAX_CONTEXT),
    default=0,
    help="Show N rows before and after each match.",
)
@selection_options
@csv_and_json_options
def command(
    pattern: str,
    targets: tuple[str, ...],
    kinds: Collection[str],
    regex: bool,
    case_sensitive: bool,
    limit: int,
    context: int,
    selection: Selection,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Find the transcript rows that contain PATTERN. The default is the newest run.

    Of a prompt it searches the task and the steering; --kind prompt searches all of it. It exits 0
    even if nothing matches. FILE is an agent's saved output; - is stdin.

    \b
    Example:
      gitaudit search "permission denied"
      gitaudit search --regex "rm -r?f" --kind tool_call --all
      gitaudit search Traceback --errors --since 3d --context 2
      gitaudit search migration history/*.json
    """
    sought = Pattern(pattern, regex=regex, case_sensitive=case_sensitive)
    search = Search(sought, kinds, context, whole_prompts="prompt" in kinds and kinds is not KINDS)
    print_search(choose_transcripts(targets, selection), search, limit, as_json, as_csv)
