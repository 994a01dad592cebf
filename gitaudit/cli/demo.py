"""`gitaudit demo`."""

import shlex
import shutil
import tempfile
from pathlib import Path

import click

from gitaudit.demo.script import play
from gitaudit.demo.session import LineKind, Session
from gitaudit.views.output import say

_WIDEST_RULE = 100


@click.command("demo")
@click.option("--keep", is_flag=True, help="Keep the temporary folder afterwards.")
def command(keep: bool) -> None:
    """Watch a scripted run, a host that refuses an edited log, the report, a review and a blame.

    It needs no account or network. It runs in a temporary folder with its own home directory, so
    your keys and settings are neither read nor changed.

    \b
    Example:
      gitaudit demo
      gitaudit demo --keep
    """
    folder = Path(tempfile.mkdtemp(prefix="gitaudit-demo-"))
    try:
        play(Session(folder, _narrate))
    finally:
        if keep:
            shop = shlex.quote(str(folder / "shop"))
            say(f"\nKept {folder}. Try `gitaudit -C {shop} explore`.")
        else:
            shutil.rmtree(folder)
    if not keep:
        say("\nThe demo's folder is gone; --keep leaves it, to explore.", "dim")
    say("To start on a repository of your own, run `gitaudit init` there.")


def _narrate(kind: LineKind, text: str) -> None:
    if kind == "scene":
        width = min(shutil.get_terminal_size().columns, _WIDEST_RULE)
        say("\n" + f"━━ {text} ".ljust(width, "━") + "\n", "magenta")
    elif kind == "command":
        say(f"$ {text}", "cyan")
    elif kind == "comment":
        say(f"# {text}", "dim")
    else:
        for line in text.splitlines():
            say(line.rstrip(), "red" if line.startswith("remote:") else None)
