"""Prints docs/commands.md from the commands' own help: `make docs`."""

import click

from gitaudit.cli.main import COMMANDS, gitaudit

INTRODUCTION = """\
# Commands

Generated from `--help` by `make docs`. Every command works from any folder of the repository, and
takes `-C PATH` first, as git does. [formats.md](formats.md) has the exit codes.
"""


def contexts(parent, name):
    """The command called `name`, and those below it."""
    command = parent.command.get_command(parent, name)
    context = click.Context(command, parent, name, terminal_width=100)
    yield context
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from contexts(context, child)


def every_command():
    root = click.Context(gitaudit, info_name="gitaudit", **gitaudit.context_settings)
    for purpose, names in COMMANDS.items():
        yield purpose, [context for name in names for context in contexts(root, name)]


def reference():
    parts = [INTRODUCTION]
    for purpose, group in every_command():
        parts.append(f"## {purpose}\n")
        parts += [f"### {each.command_path}\n\n```text\n{each.get_help()}\n```\n" for each in group]
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
