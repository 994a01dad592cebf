"""The options and arguments that choose which runs, iterations and transcript rows to read."""

from collections.abc import Callable, Collection, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from gitaudit.agents.events import KINDS
from gitaudit.cli.options import Command, run_option, since_option, task_option, until_option
from gitaudit.history.selection import Selection, is_repository

if TYPE_CHECKING:
    from gitaudit.report.model import Report

_OPTIONS = {
    "since": since_option,
    "until": until_option,
    "last": click.option(
        "--last", metavar="N", type=click.IntRange(min=1), help="Only the newest N runs."
    ),
    "run": run_option,
    "task": task_option,
    "agent": click.option("--agent", metavar="NAME", help="Only this agent."),
    "errors": click.option(
        "--errors", is_flag=True, help="Only iterations that did not end as done."
    ),
    "everything": click.option("--all", "everything", is_flag=True, help="Read all of history."),
}


def selected_by(*flags: str) -> Callable[[Command], Command]:
    """Add some selection options to a command, whose function receives them as `selection`."""

    def add_options(function: Command) -> Command:
        @wraps(function)
        def with_selection(*arguments: Any, **options: Any) -> Any:
            selection = Selection.from_flags(**{flag: options.pop(flag) for flag in flags})
            return function(*arguments, selection=selection, **options)

        for flag in reversed(flags):
            _OPTIONS[flag](with_selection)
        return with_selection

    return add_options


selection_options = selected_by(*_OPTIONS)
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

    paths, ranges = split_repositories(ranges_or_repos)
    selection = selection._replace(revisions=ranges)
    if not selection.has_scope:
        selection = selection._replace(since=default.since, last=default.last)
    repos = [Repo.open(path) for path in paths] or [Repo.open()]
    with progress_line("Reading commits:") as progress:
        return read_report(repos, selection, fetch_first=fetch, progress=progress)


def split_repositories(arguments: Sequence[str]) -> tuple[list[str], tuple[str, ...]]:
    """Tell repositories' paths from revisions, which may share their names with folders."""
    paths = [
        each
        for each in arguments
        if each in (".", "..") or each.startswith(("/", "./", "../")) or is_repository(each)
    ]
    return paths, tuple(each for each in arguments if each not in paths)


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
    help=f"Only rows of this kind: {', '.join(KINDS)}, or tool (calls and results). "
    "An error is also a tool call that failed. Repeatable.",
)
targets_argument = click.argument(
    "targets", metavar="[ADDRESS | REPO | FILE | -]...", nargs=-1, type=click.Path()
)
