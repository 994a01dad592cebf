"""`gitaudit doctor`."""

import os

import click

from gitaudit.cli.options import json_option
from gitaudit.git.repo import Repo
from gitaudit.setup.doctor import examine
from gitaudit.setup.hooks.owner import owner_to_run_as, run_as
from gitaudit.util.errors import EXIT_VIOLATIONS
from gitaudit.util.text import one_line
from gitaudit.views.output import print_json, say

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "fault": ("✗", "red")}
_TOPIC_WIDTH = 14


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Check the hooks, policy, keys, merge driver, signing and sandbox, and say how to fix each.

    It changes nothing. It exits 1 if it finds a fault, and 0 if there are only warnings.

    \b
    Example:
      gitaudit doctor
      gitaudit -C /srv/git/app.git doctor --json
    """
    if owner := owner_to_run_as("."):
        options = ["--json"] if as_json else []
        return run_as(owner, ["-C", os.getcwd(), "doctor", *options])
    checks = []
    for topic, finding in examine(Repo.open()):
        facts = {"state": finding.state, "message": finding.message, "mend": finding.hint}
        checks.append({"topic": topic, **facts})
        if not as_json:
            mark, colour = _MARKS[finding.state]
            say(f"{mark} {topic:<{_TOPIC_WIDTH}}{one_line(finding.message)}", colour)
            for line in finding.hint.splitlines():
                say(f"  {'':<{_TOPIC_WIDTH}}{line}", "dim" if finding.state == "ok" else None)
    if as_json:
        print_json({"checks": checks})
    return EXIT_VIOLATIONS if any(check["state"] == "fault" for check in checks) else 0
