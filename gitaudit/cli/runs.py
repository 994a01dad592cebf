"""`gitaudit runs`."""

import click

from gitaudit.cli.options import csv_and_json_options
from gitaudit.cli.selection import ranges_argument, read_selected, selection_options
from gitaudit.history.selection import Selection
from gitaudit.report.titles import with_titles
from gitaudit.views.output import print_json
from gitaudit.views.runs import SORTS, runs_csv, runs_json, runs_lines, sorted_runs
from gitaudit.views.table import print_lines, screen_width

DEFAULT_RUNS = 20


@click.command("runs")
@ranges_argument
@selection_options
@click.option(
    "--sort", type=click.Choice(list(SORTS)), default="date", help="What to sort by. Default: date."
)
@click.option("-r", "--reverse", is_flag=True, help="Reverse the order.")
@csv_and_json_options
def command(
    ranges_or_repos: tuple[str, ...],
    selection: Selection,
    sort: str,
    reverse: bool,
    as_csv: bool,
    as_json: bool,
) -> None:
    """List runs, one per line. The default is the newest 20.

    \b
    Example:
      gitaudit runs
      gitaudit runs --all --sort cost
      gitaudit runs --since 7d --agent codex --csv
    """
    report = with_titles(read_selected(ranges_or_repos, selection, Selection(last=DEFAULT_RUNS)))
    runs = sorted_runs(report, sort, reverse)
    if as_json:
        print_json({"runs": list(runs_json(report, runs)), "left_out": report.left_out})
    elif as_csv:
        click.echo(runs_csv(report, runs), nl=False)
    else:
        print_lines(runs_lines(report, runs, screen_width()))
