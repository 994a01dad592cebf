"""`gitaudit doctor`."""

import os
import signal
import subprocess

import click

from gitaudit.cli.options import json_option
from gitaudit.git.repo import Repo
from gitaudit.setup.doctor import examine, sandbox_shell
from gitaudit.setup.hooks.owner import owner_to_run_as, run_as
from gitaudit.util.errors import EXIT_VIOLATIONS
from gitaudit.util.text import one_line
from gitaudit.views.output import print_json, say

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "fault": ("✗", "red")}
_TOPIC_WIDTH = 14


@click.command("doctor")
@click.option("--shell", is_flag=True, help="Open a shell in the sandbox instead.")
@json_option
def command(shell: bool, as_json: bool) -> int:
    """Check the hooks, policy, keys, merge driver, signing and sandbox, and say how to fix each.

    It changes nothing. It exits 1 if it finds a fault, and 0 if there are only warnings.

    \b
    Example:
      gitaudit doctor
      gitaudit -C /srv/git/app.git doctor --json
    """
    if shell:
        return _open_shell(Repo.open())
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


def _open_shell(repo: Repo) -> int:
    with subprocess.Popen(sandbox_shell(repo), cwd=repo.root) as shell:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for what runs inside
        return shell.wait()
