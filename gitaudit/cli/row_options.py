"""What `outline` and `search` share."""

from collections.abc import Collection

import click

from gitaudit.agents.events import KINDS

_GROUPS = {"tool": ("tool_call", "tool_result"), "result": ("tool_result",), "text": ("model",)}


def _kinds(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> Collection[str]:
    names = [name.strip().lower().replace("-", "_") for each in given for name in each.split(",")]
    kinds = [kind for name in names for kind in _GROUPS.get(name, (name,))]
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(KINDS)}.", context)
    return kinds or KINDS


kind_option = click.option(
    "--kind",
    "kinds",
    metavar="KIND",
    multiple=True,
    callback=_kinds,
    help=f"Only rows of this kind: {', '.join(KINDS)}, or tool for calls and results. Repeatable.",
)
targets_argument = click.argument(
    "targets", metavar="[RUN | RUN/ITERATION | REVISION | FILE | -]...", nargs=-1, type=click.Path()
)
