"""`gitaudit waive`."""

from contextlib import suppress

import click

from gitaudit.cli.masking import StoresText
from gitaudit.commits.waive import waive
from gitaudit.gate.violation import RULES
from gitaudit.git.repo import Repo
from gitaudit.history.address import UnknownAddress, find_commit
from gitaudit.util.text import counted
from gitaudit.views.output import say


@click.command("waive", cls=StoresText)
@click.argument("commit")
@click.argument("rule", metavar="RULE", type=click.Choice(RULES, case_sensitive=False))
@click.option("--reason", required=True, metavar="TEXT", help="The reason; reports show it.")
def command(commit: str, rule: str, reason: str) -> None:
    """Excuse COMMIT from RULE, with a commit that you sign as a maintainer.

    If COMMIT is a range, it excuses each commit in the range that breaks RULE. Where the policy has
    no keys, anyone may do this.

    \b
    Example:
      gitaudit waive HEAD log-append-only --reason "Removed a leaked token"
    """
    repo = Repo.open()
    if not repo.resolve(commit):
        with suppress(UnknownAddress):  # then it may be a range
            commit = find_commit(repo, commit)
    excused, made = waive(repo, commit, rule, reason)
    which = excused[0][:12] if len(excused) == 1 else counted(len(excused), "commit")
    say(f"Waived {rule} for {which}, in {made[:12]}. It counts once you push it.")
