"""Lets root work on a host's repository as the user who owns it.

The hook will run as that user, who may be unable to read this installation. Running as them tests
that, and leaves files with the right owner.
"""

import os
import pwd
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from gitaudit.git.repo import environment_outside_git
from gitaudit.setup.hooks.shims import HOOK_ARGUMENTS
from gitaudit.util.errors import GitauditError


def owner_to_run_as(path: str) -> int | None:
    """Return the owner's user id, if we are root and `path` is another user's bare repository."""
    folder = Path(path).resolve()
    bare = folder.name != ".git" and (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    owner = folder.stat().st_uid if bare else 0
    return owner if owner != 0 and os.geteuid() == 0 else None


def run_as(user_id: int, arguments: Sequence[str]) -> int:
    """Run a gitaudit command as that user, and return its exit code."""
    try:
        user = pwd.getpwuid(user_id)
    except KeyError:
        raise GitauditError(
            f"the repository's owner, user {user_id}, has no account here",
            "If the host runs in a container, run this command inside it: see docs/hosts.md.",
        ) from None
    inherited = environment_outside_git().items()
    env = {name: value for name, value in inherited if not name.startswith("XDG_")}

    def python(*words: str, output: int | None = None) -> int:
        return subprocess.call(
            [sys.executable, *words],
            user=user_id,
            group=user.pw_gid,
            extra_groups=os.getgrouplist(user.pw_name, user.pw_gid),
            env={**env, "HOME": user.pw_dir, "USER": user.pw_name, "LOGNAME": user.pw_name},
            cwd="/",
            stdout=output,
            stderr=output,
        )

    try:
        loads = python(*HOOK_ARGUMENTS, "ping", output=subprocess.DEVNULL) == 0
    except PermissionError:
        loads = False
    if not loads:
        raise GitauditError(
            f"the hook runs as {user.pw_name}, who cannot load gitaudit with {sys.executable}",
            "Nothing was changed. Install gitaudit where every user can read it and its Python,\n"
            "as in `/usr/bin/python3 -m venv /opt/gitaudit`, and run this command from there.",
        )
    return python("-E", "-P", "-m", "gitaudit", *arguments)
