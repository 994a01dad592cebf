"""The options and arguments that choose which runs, iterations and transcript rows to read."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from gitaudit.agents.events import KINDS
from gitaudit.cli.options import since_option, until_option
from gitaudit.history.selection import Selection

if TYPE_CHECKING:
    from gitaudit.report.model import Report

_OPTIONS = (
    since_option,
    until_option,
    click.option("--last", metavar="N", type=click.IntRange(min=1), help="Only the newest N runs."),
    click.option("--run", metavar="ID", help="Only this run."),
    click.option("--task", metavar="ID", help="Only this task."),
    click.option("--agent", metavar="NAME", help="Only this agent."),
    click.option("--errors", is_flag=True, help="Only iterations that did not end as done."),
    click.option("--all", "everything", is_flag=True, help="Read all of history."),
)
_FLAGS = [field for field in Selection._fields if field != "revisions"]


def selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the selection options to a command, whose function receives them as `selection`."""

    @wraps(function)
    def with_selection(*arguments: Any, **options: Any) -> Any:
        selection = Selection.from_flags(**{flag: options.pop(flag) for flag in _FLAGS})
        return function(*arguments, selection=selection, **options)

    for option in reversed(_OPTIONS):
        option(with_selection)
    return with_selection


ranges_argument = click.argument(
    "ranges_or_repos", metavar="[RANGE | REPO]...", nargs=-1, type=click.Path()
)


def read_selected(
    ranges_or_repos: Sequence[str], selection: Selection, default: Selection, fetch: bool = False
) -> "Report":
    """Build the report for the selection, or for `default` if no option or range narrows it."""
    from gitaudit.git.repo import Repo
    from gitaudit.report.build import read_report
    from gitaudit.views.output import progress_line

    paths = [argument for argument in ranges_or_repos if _is_repository(argument)]
    ranges = tuple(argument for argument in ranges_or_repos if argument not in paths)
    selection = selection._replace(revisions=ranges)
    if not selection.has_scope:
        selection = selection._replace(since=default.since, last=default.last)
    repos = [Repo.open(path) for path in paths] or [Repo.open()]
    with progress_line("Reading commits:") as progress:
        return read_report(repos, selection, fetch_first=fetch, progress=progress)


def _is_repository(argument: str) -> bool:
    """Tell a repository's path from a revision, which may share its name with a folder."""
    marks = (os.path.join(argument, name) for name in (".git", "HEAD"))
    return (
        argument in (".", "..")
        or argument.startswith(("/", "./", "../"))
        or any(map(os.path.exists, marks))
    )


_KIND_ALIASES = {
    "tool": ("tool_call", "tool_result"),
    "result": ("tool_result",),
    "text": ("model",),
}


def _kinds(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> Collection[str]:
    names = [name.strip().lower().replace("-", "_") for each in given for name in each.split(",")]
    kinds = [kind for name in names for kind in _KIND_ALIASES.get(name, (name,))]
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(KINDS)}.", context)
    return kinds or KINDS


kind_option = click.option(
    "--kind",
    "kinds",
    metavar="KIND",
    multiple=True,
    callback=_kinds,
    help=f"Only rows of this kind: {', '.join(KINDS)}, or tool (calls and results). Repeatable.",
)
targets_argument = click.argument(
    "targets", metavar="[RUN | RUN/ITERATION | REVISION | FILE | -]...", nargs=-1, type=click.Path()
)
