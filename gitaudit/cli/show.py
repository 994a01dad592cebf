"""`gitaudit show`."""

import click

from gitaudit.cli.options import json_option
from gitaudit.git.repo import Repo
from gitaudit.report.lookup import look_up
from gitaudit.transcripts.stored import parse_address
from gitaudit.transcripts.stream_file import is_stream_file
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import print_json
from gitaudit.views.show import show_json, show_lines
from gitaudit.views.table import print_lines, screen_width
from gitaudit.views.transcript.show_row import names_rows, show_raw, show_row


@click.command("show")
@click.argument("target", default="latest")
@click.option("--diff/--no-diff", default=None, help="With diffs; the default, except for a run.")
@click.option("--raw", is_flag=True, help="Print the agent's original stream.")
@json_option
def command(target: str, diff: bool | None, raw: bool, as_json: bool) -> None:
    """Expand a run, a task, an iteration, a commit, or a row of a transcript.

    TARGET is RUN (a unique prefix, or `latest`), RUN/ITERATION, RUN/ITERATION/ROW, a task's id,
    a revision, or a stream file. A task shows all of its attempts.

    \b
    Example:
      gitaudit show US-04
      gitaudit show latest/3
      gitaudit show HEAD --no-diff
      gitaudit show --raw 20260314-0215/7
    """
    if raw and as_json:
        raise GitauditError("--raw contradicts --json", "Give one of them.")
    if raw:
        show_raw(_stream_of(target))
    elif names_rows(target):
        show_row(target, as_json)
    else:
        repo = Repo.open()
        found = look_up(repo, target)
        patches = found.kind != "run" if diff is None else diff
        if as_json:
            print_json(show_json(repo, found, patches))
        else:
            print_lines(show_lines(repo, found, screen_width(), patches))


def _stream_of(target: str) -> str:
    """An address stands as it is, since an iteration under way has a stream but no commit yet."""
    address = parse_address(target)
    if is_stream_file(target) or names_rows(target) or (address and address.iteration is not None):
        return target
    found = look_up(Repo.open(), target)
    runs = found.report.all_runs
    if not runs:
        raise GitauditError(
            f"{target} records no iteration, so it has no stream", "Name a task or RUN/ITERATION."
        )
    return (
        found.name
        if found.kind == "run"
        else max(runs, key=lambda run: run.ended).iterations[-1].address
    )
