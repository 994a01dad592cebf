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
    "Set up": {
        "init": "Adopt gitaudit here: config, keys, hooks and a signed commit.",
        "install-hooks": "Guard this clone, or a bare repository on a host.",
        "uninstall-hooks": "Remove the hooks and restore what was there.",
        "guard": "Mark paths as generated.",
        "key": "Make, add, list, renew, retire and revoke keys.",
        "doctor": "Check hooks, keys, signing and policy.",
        "demo": "Watch a scripted night, with no account.",
        "skill": "Teach a coding agent to debug runs.",
        "completion": "Print the completion script for a shell.",
    },
    "Work": {
        "run": "Work through the tasks, one signed commit an iteration.",
        "stop": "End the live run.",
        "steer": "Tell the next iteration something.",
        "tasks": "List the tasks, with attempts and cost.",
        "commit": "Record one iteration made outside `run`.",
        "regen": "Run the generators and update the lock.",
        "revert": "Undo a task's code and reopen it.",
        "log": "Read the log, add to it, or rotate it.",
    },
    "Audit": {
        "report": "What happened, what it cost, and what needs you.",
        "verify": "Judge history by the rules.",
        "waive": "Excuse one violation, as a maintainer.",
        "runs": "List runs, one to a line.",
        "outline": "List what the agent did, as short rows.",
        "search": "Find text in transcripts.",
        "show": "Expand a run, task, iteration, commit or row.",
        "comment": "Comment on an iteration or a row.",
        "label": "Answer the review checklist for an iteration.",
        "prune": "Delete old transcripts.",
    },
    "Watch": {
        "status": "Say what the loop is doing now.",
        "follow": "Replay the current run, then tail it.",
        "explore": "Browse runs in the terminal.",
        "viewer": "Read or move the open explorer's cursor.",
        "serve": "Serve a read-only dashboard on loopback.",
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
    """Signed commits, guarded logs and a morning report for coding agents."""
    for folder in filter(None, folders):
        os.chdir(folder)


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
    gc.set_threshold(50_000)  # at the usual rate, it walks a long history again and again
    code = exit_code_of(_invoke)
    gc.freeze()  # the collections at exit would be a sixth of a quick command's time
    sys.exit(code)
