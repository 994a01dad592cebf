"""The flags with which every reader chooses what to look at."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from gitaudit.history.selection import Selection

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
