"""`gitaudit report`."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout

import click

from gitaudit.cli.options import csv_and_json_options
from gitaudit.cli.selection import ranges_argument, read_selected, selection_options
from gitaudit.history.selection import Selection
from gitaudit.report.compare import KEYS
from gitaudit.report.model import Report
from gitaudit.report.titles import with_titles
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.times import parse_moment
from gitaudit.views.output import say

DEFAULT_WINDOW = "24h"
_FORMATS = ("terminal", "json", "csv", "markdown", "md", "html")


@click.command("report")
@ranges_argument
@selection_options
@click.option(
    "--by", type=click.Choice(list(KEYS)), help="Group the totals by agent, model, task or day."
)
@click.option("--fetch", is_flag=True, help="Fetch from every remote first.")
@click.option("--strict", is_flag=True, help="Exit 1 if anything needs attention.")
@click.option("-v", "--verbose", is_flag=True, help="Show long lists in full.")
@click.option(
    "--format", "output_format", type=click.Choice(_FORMATS, case_sensitive=False),
    metavar="FORMAT", help="terminal, json, csv, markdown or html.",
)  # fmt: skip
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(dir_okay=False),
    help="Write to FILE, in the format that its extension implies.",
)  # fmt: skip
@csv_and_json_options
@click.option("--schema", is_flag=True, help="Print the report's JSON Schema, and exit.")
def command(
    ranges_or_repos: tuple[str, ...],
    selection: Selection,
    by: str | None,
    fetch: bool,
    strict: bool,
    verbose: bool,
    output_format: str | None,
    output: str | None,
    as_csv: bool,
    as_json: bool,
    schema: bool,
) -> int:
    """Show what agents did, what it cost and what needs you.

    It reads only git. The default is the last 24 hours of all local and remote-tracking branches.
    Name several repositories for one merged report.

    \b
    Example:
      gitaudit report --since 12h
      gitaudit report --since yesterday --fetch --strict
      gitaudit report main..feature --format markdown
      gitaudit report --all --by model
      gitaudit report ../api ../web -o night.html
    """
    if schema:
        from gitaudit.util.shipped import shipped

        click.echo(shipped("templates/report.schema.json").read_text(), nl=False)
        return 0
    output_format = _format(output_format, "csv" if as_csv else "json" if as_json else None, output)
    default = Selection(since=parse_moment(DEFAULT_WINDOW))
    report = with_titles(read_selected(ranges_or_repos, selection, default, fetch))
    if output and output != "-":
        with _printing_to(output):
            _print(report, output_format, by, verbose)
        say(f"Wrote {output}.", err=True)
    else:
        _print(report, output_format, by, verbose)
    return EXIT_VIOLATIONS if strict and report.findings else 0


@contextmanager
def _printing_to(path: str) -> Iterator[None]:
    """Redirect stdout to a file, which is overwritten only once all output is ready."""
    from tempfile import TemporaryFile

    with TemporaryFile("w+", encoding="utf-8", newline="") as draft:
        with redirect_stdout(draft):
            yield
        draft.seek(0)
        with open(path, "w", encoding="utf-8") as file:
            shutil.copyfileobj(draft, file)


def _format(named: str | None, flag: str | None, output: str | None) -> str:
    if flag and named not in (None, flag):
        raise GitauditError(f"--{flag} contradicts --format {named}", "Give one of them.")
    ending = os.path.splitext(output or "")[1].lower().removeprefix(".")
    if chosen := flag or named:
        return chosen
    if ending == "htm":
        return "html"
    return ending if ending in _FORMATS else "terminal"


def _print(report: Report, output_format: str, by: str | None, verbose: bool) -> None:
    pieces: Iterable[str] = ()
    if output_format == "terminal":
        from gitaudit.views.report.terminal import report_lines
        from gitaudit.views.table import print_lines, screen_width

        print_lines(report_lines(report, screen_width(), by, verbose))
    elif output_format in ("json", "csv"):
        from gitaudit.views.report.data import json_pieces, report_csv

        pieces = json_pieces(report, by) if output_format == "json" else [report_csv(report, by)]
    elif output_format == "html":
        from gitaudit.views.report.html import render_report

        pieces = [render_report(report, by)]
    else:
        from gitaudit.views.report.markdown import markdown_lines

        pieces = (f"{line}\n" for line in markdown_lines(report, by))
    sys.stdout.writelines(pieces)
