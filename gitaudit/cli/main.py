"""The `gitaudit` command. A subcommand's module is imported only when it runs."""

import gc
import os
import sys
from importlib import import_module

import click

from gitaudit import __version__
from gitaudit.cli.failure import exit_code_of
from gitaudit.util.errors import EXIT_INTERRUPTED, EXIT_USAGE

# Each command is `command` in the module of its name. Summaries stand here so that --help is quick.
COMMANDS = {
    "Every day": {
        "tasks": "List the tasks, with their state and cost.",
        "run": "Have an agent work through the tasks.",
        "status": "Show what the loop is doing now.",
        "stop": "Stop the current run.",
        "report": "Show what happened, what it cost and what needs you.",
        "show": "Show one run, task, iteration, commit or row.",
        "review": "Accept, redo or drop each task, then merge.",
        "blame": "Show the agent, task and review of each line of a file.",
    },
    "Set up": {
        "init": "Set up this repository: config, keys and hooks.",
        "install-hooks": "Install the hooks in a clone or on a git host.",
        "uninstall-hooks": "Remove the hooks and restore what was there.",
        "guard": "Protect generated files from edits by hand.",
        "key": "Make, add, list, renew, retire and revoke keys.",
        "confirm": "Accept loop settings that no enrolled person signed.",
        "doctor": "Check the set-up, and say how to fix it.",
        "demo": "Watch a scripted run; it needs no account.",
        "skill": "Teach a coding agent to debug runs.",
        "completion": "Print the completion script for a shell.",
    },
    "Work": {
        "steer": "Answer a question, or send the agent a message.",
        "commit": "Commit an agent's work that was done outside `run`.",
        "regen": "Regenerate the generated files.",
        "revert": "Undo a task's code and reopen the task.",
        "log": "Read the log, add to it, or rotate it.",
    },
    "Audit": {
        "verify": "Check that commits follow the rules.",
        "waive": "Excuse one violation, as a maintainer.",
        "runs": "List past runs.",
        "outline": "Summarise a transcript, one row per line.",
        "search": "Find text in transcripts.",
        "comment": "Comment on a run, an iteration or a row.",
        "label": "Answer the review checklist for an iteration.",
        "prune": "Delete old transcripts.",
    },
    "Watch": {
        "follow": "Print the current run's events as they happen.",
        "explore": "Browse runs in the terminal.",
        "viewer": "Read or move the cursor of an open explorer.",
        "serve": "Serve a read-only web dashboard on localhost.",
    },
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for group in COMMANDS.values() for name in group]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            if ctx.resilient_parsing:
                return None
            from difflib import get_close_matches

            near = "".join(
                f" Did you mean {name}?" for name in get_close_matches(cmd_name, names, 1)
            )
            ctx.fail(f"No such command {cmd_name!r}.{near}")
        command: click.Command = import_module(f"gitaudit.cli.{cmd_name.replace('-', '_')}").command
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands before the options, so that the everyday ones come first."""
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for purpose, commands in COMMANDS.items():
            with formatter.section(purpose):
                formatter.write_dl([(name.ljust(15), text) for name, text in commands.items()])


@click.group(
    "gitaudit",
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "-C", "folders", metavar="PATH", multiple=True, type=click.Path(file_okay=False),
    help="Run as if started in PATH.",
)  # fmt: skip
@click.version_option(__version__, message="%(prog)s %(version)s")
def gitaudit(folders: tuple[str, ...]) -> None:
    """Signed commits, guarded logs and a morning report for coding agents.

    New here? Try `gitaudit demo`, then run `gitaudit init` in your repository.
    """
    for folder in filter(None, folders):
        from gitaudit.git.repo import enter_folder

        enter_folder(folder)


def _invoke() -> int:
    # Bypasses click's own main(), whose exit codes 1 and 2 mean other things here.
    if instruction := os.environ.get("_GITAUDIT_COMPLETE"):
        from click.shell_completion import shell_complete

        return shell_complete(gitaudit, {}, "gitaudit", "_GITAUDIT_COMPLETE", instruction)
    try:
        with gitaudit.make_context("gitaudit", sys.argv[1:] or ["--help"]) as context:
            return int(gitaudit.invoke(context) or 0)
    except click.exceptions.Exit as leaving:
        return leaving.exit_code
    except click.ClickException as error:
        error.show()
        return EXIT_USAGE
    except click.Abort:
        return EXIT_INTERRUPTED


def main() -> None:
    gc.set_threshold(50_000)  # the default would scan a long history's objects again and again
    code = exit_code_of(_invoke)
    gc.freeze()  # the collections at exit would be a sixth of a quick command's time
    sys.exit(code)
