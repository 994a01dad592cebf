"""`gitaudit doctor`."""

import os

import click

from gitaudit.cli.options import json_option
from gitaudit.errors import EXIT_VIOLATIONS
from gitaudit.git.repo import Repo
from gitaudit.install.doctor import examine
from gitaudit.install.owner import other_owner, run_as
from gitaudit.text import one_line
from gitaudit.views.plain import print_json, say

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "fault": ("✗", "red")}
_TOPIC_WIDTH = 14


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Check hooks, policy, keys, merge driver, signing and sandbox, and say how to mend each.

    It changes no setting. It exits 1 if it finds a fault; warnings alone exit 0.

    \b
    Example:
      gitaudit doctor
      gitaudit -C /srv/git/app.git doctor --json
    """
    if owner := other_owner("."):
        return run_as(owner, ["-C", os.getcwd(), "doctor", *["--json"] * as_json])
    checks = []
    for topic, finding in examine(Repo.open()):
        checks.append({"topic": topic, **finding._asdict()})
        if not as_json:
            mark, colour = _MARKS[finding.state]
            say(f"{mark} {topic:<{_TOPIC_WIDTH}}{one_line(finding.message)}", colour)
            for line in finding.mend.splitlines():
                say(f"  {'':<{_TOPIC_WIDTH}}{line}", "dim" if finding.state == "ok" else None)
    if as_json:
        print_json({"checks": checks})
    return EXIT_VIOLATIONS if any(check["state"] == "fault" for check in checks) else 0
