"""`gitaudit waive`."""

import click

from gitaudit.gate.violation import RULES
from gitaudit.gate.waive import waive
from gitaudit.git.repo import Repo
from gitaudit.views.plain import say


@click.command("waive")
@click.argument("commit")
@click.argument("rule", metavar="RULE", type=click.Choice(RULES, case_sensitive=False))
@click.option("--reason", required=True, metavar="TEXT", help="Why. Every report shows it.")
def command(commit: str, rule: str, reason: str) -> None:
    """Excuse COMMIT from RULE, with a commit that you sign as a maintainer.

    \b
    Example:
      gitaudit waive HEAD log-append-only --reason "Removed a leaked token"
    """
    waiver, made = waive(Repo.open(), commit, rule, reason)
    say(f"Waived {waiver.rule} for {waiver.commit[:12]}, in {made[:12]}. Push the two together.")
