"""A home of its own, for tests and benchmarks."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.tools import TOOLS

GIT_CONFIG = """\
[user]
    name = Test User
    email = user@example.com
[init]
    defaultBranch = main
[gc]
    auto = 0
[maintenance]
    auto = false
"""
INHERITED = ("GIT", "GNUPG", "GPG_", "SSH_", "XDG_", "DBUS_", "ANTHROPIC", "CLAUDE", "OPENAI")
SHELL_SETTINGS = ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "CI", "PYTHONDONTWRITEBYTECODE")


def isolated_environment(home):
    """Prepare `home`, and return an environment that knows nothing of the real one."""
    (home / ".gitconfig").write_text(GIT_CONFIG)
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(INHERITED) and name not in SHELL_SETTINGS
    }
    return kept | {
        "HOME": str(home),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_EDITOR": "false",
        "TZ": "UTC",
        "GITAUDIT_TOOLS": str(TOOLS),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


def stop_gpg_agents(home):
    for socket in home.rglob("S.gpg-agent"):
        subprocess.run(["gpgconf", "--homedir", socket.parent, "--kill", "all"], check=False)
