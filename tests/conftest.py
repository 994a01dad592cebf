import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.repos import Clone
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


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """A fresh home, with no system configuration. It is short, for gpg-agent's socket."""
    path = Path(tempfile.mkdtemp(prefix="ga", dir="/tmp"))
    (path / ".gitconfig").write_text(GIT_CONFIG)
    for name in list(os.environ):
        if name.startswith(INHERITED) or name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "CI"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_EDITOR", "false")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("GITAUDIT_TOOLS", str(TOOLS))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    yield path
    for socket in path.rglob("S.gpg-agent"):
        subprocess.run(["gpgconf", "--homedir", socket.parent, "--kill", "all"], check=False)
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def clone(tmp_path):
    """An empty repository on `main`."""
    return Clone.init(tmp_path / "work")


@pytest.fixture
def host(tmp_path):
    """An empty bare repository."""
    return Clone.init(tmp_path / "host.git", "--bare")
