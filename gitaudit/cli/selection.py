"""The flags with which every reader chooses what to look at."""

import os
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from gitaudit.history.selection import Selection

if TYPE_CHECKING:
    from gitaudit.report.model import Report

_OPTIONS = (
    click.option("--since", metavar="TIME", help="From 30m, 12h, 3d, yesterday or an ISO date."),
    click.option("--until", metavar="TIME", help="Up to this time."),
    click.option("--last", metavar="N", type=click.IntRange(min=1), help="The newest N runs."),
    click.option("--run", metavar="ID", help="One run; a unique prefix will do."),
    click.option("--task", metavar="ID", help="Only this task."),
    click.option("--agent", metavar="NAME", help="Only this agent."),
    click.option("--errors", is_flag=True, help="Only iterations that did not end as done."),
    click.option("--all", "everything", is_flag=True, help="All of history."),
)
_FLAGS = [field for field in Selection._fields if field != "revisions"]


def selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags to a command, whose function receives them as `selection`."""

    @wraps(function)
    def with_selection(*arguments: Any, **options: Any) -> Any:
        selection = Selection.from_flags(**{flag: options.pop(flag) for flag in _FLAGS})
        return function(*arguments, selection=selection, **options)

    for option in reversed(_OPTIONS):
        option(with_selection)
    return with_selection


places_argument = click.argument("places", metavar="[RANGE | REPO]...", nargs=-1, type=click.Path())


def read_selected(
    places: Sequence[str], selection: Selection, default: Selection, fetch: bool = False
) -> "Report":
    """`default` says where to look if neither a flag nor a range does."""
    from gitaudit.git.repo import Repo
    from gitaudit.report.build import read_report
    from gitaudit.views.output import progress_line

    paths = [place for place in places if _is_repository(place)]
    selection = selection._replace(revisions=tuple(each for each in places if each not in paths))
    if not selection.has_scope:
        selection = selection._replace(since=default.since, last=default.last)
    repos = [Repo.open(path) for path in paths or ["."]]
    with progress_line("Reading commits:") as progress:
        return read_report(repos, selection, fetch_first=fetch, progress=progress)


def _is_repository(place: str) -> bool:
    """A branch may share its name with a folder of the work tree, but cannot start like a path."""
    marks = (os.path.join(place, name) for name in (".git", "HEAD"))
    return (
        place in (".", "..")
        or place.startswith(("/", "./", "../"))
        or any(map(os.path.exists, marks))
    )
