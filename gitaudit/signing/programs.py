"""Runs gpg and ssh-keygen, which make keys, and leaves no gpg-agent behind."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gitaudit.util.errors import GitauditError

if TYPE_CHECKING:
    from gnupg import GPG

_PACKAGES = {"ssh-keygen": "OpenSSH"}
_agent_was_running: list[bool] = []


def run_program(*command: str) -> bytes:
    """Run a program and return its stdout, or raise an error that quotes its stderr."""
    _require(command[0])
    done = subprocess.run(
        command, env={**os.environ, **terminal_for_pinentry()}, capture_output=True, check=False
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise GitauditError(f"{command[0]} failed: {said}", "Fix that, then try again.")
    return done.stdout


@contextmanager
def scratch_gpg() -> Iterator["GPG"]:
    """Yield gpg with an empty home, in /tmp because its agent's socket needs a short path."""
    from gnupg import GPG

    _require("gpg")
    with tempfile.TemporaryDirectory(prefix="gitaudit-", dir="/tmp") as home:
        try:
            yield GPG(gnupghome=home)
        finally:
            run_program("gpgconf", "--homedir", home, "--kill", "all")


def user_gpg(program: str = "gpg") -> "GPG":
    """Return gpg with the user's own keyring. Call `stop_signing_agents` afterwards."""
    from gnupg import GPG

    _require(program)
    note_user_agent()
    try:
        gpg = GPG(gpgbinary=program, env={**os.environ, **terminal_for_pinentry()})
    except (OSError, ValueError):
        gpg = None
    if not (gpg and gpg.version):
        raise GitauditError(
            f"{program} does not answer as gpg does, so its keys cannot be read",
            "Point git's gpg.program at gpg itself, or sign with an SSH key.",
        )
    gpg.encoding = "utf-8"
    return gpg


def terminal_for_pinentry() -> dict[str, str]:
    """Return the variable that names the terminal, which gpg cannot find behind a pipe."""
    return {"GPG_TTY": os.ttyname(0)} if os.isatty(0) else {}


def note_user_agent() -> None:
    """Note whether the user's gpg-agent is running. Call this before anything may start it."""
    if not _agent_was_running and shutil.which("gpg-connect-agent"):
        ask = ["gpg-connect-agent", "--no-autostart", "GETINFO pid", "/bye"]
        answer = subprocess.run(ask, capture_output=True, check=False).stdout
        _agent_was_running.append(answer.startswith(b"D "))


def stop_signing_agents() -> None:
    """End the user's gpg-agent if this process started it, and its cached passphrase with it."""
    if _agent_was_running and not _agent_was_running.pop():
        subprocess.run(["gpgconf", "--kill", "all"], capture_output=True, check=False)


def _require(program: str) -> None:
    if not shutil.which(program):
        raise GitauditError(
            f"{program} is not on PATH", f"Install {_PACKAGES.get(program, 'GnuPG')}."
        )
