"""Writes the shell shims in hooks/ with this installation's paths filled in, and tries them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Literal

import gitaudit
from gitaudit.util.errors import GitauditError
from gitaudit.util.shipped import shipped

CLONE_HOOKS = ("pre-commit", "pre-merge-commit", "pre-push")
HOST_HOOKS = ("pre-receive",)
HOOK_ARGUMENTS = ("-E", "-P", "-m", "gitaudit.cli.hook")

Follows = Literal["kept", "hooksPath", "nothing"]
"""Where a shim finds the hook that it must run first."""

_MARK = b"# Written by `gitaudit install-hooks`"


def render(hook: str, follows: Follows, prefix: str = "", *, source: str = "") -> bytes:
    """The shim for a hook, as one file. `prefix` starts each line that it prints."""
    settings = {
        "HOOK": hook,
        "PYTHON": sys.executable,
        "PACKAGE": os.path.dirname(gitaudit.__file__),
        "PREFIX": prefix,
        "FOLLOWS": follows,
    }
    common = shipped("hooks/common.sh").read_text().partition("\n")[2]
    common = re.sub("@([A-Z]+)@", lambda found: shlex.quote(settings[found[1]]), common)
    script = shipped(f"hooks/{source or hook}").read_text()
    return os.fsencode(script.replace(". ./common.sh\n", common))


def opening(file: Path) -> bytes:
    """Enough of a hook to tell which tool wrote it."""
    if not file.is_file():
        return b""
    with file.open("rb") as hook:
        return hook.read(4096)


def is_shim(file: Path) -> bool:
    return _MARK in opening(file)


def python_of(shim: Path) -> str:
    found = re.search(rb"^python=(.+)$", opening(shim), re.MULTILINE)
    return shlex.split(os.fsdecode(found[1]))[0] if found else ""


def make_folder(folder: Path) -> None:
    """As open as its parent, whatever the umask: git skips a hook that a pusher cannot reach."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        shutil.copymode(folder.parent, folder)


def write_file(file: Path, content: bytes, mode: int = 0o755) -> bool:
    """Put a file in place in one step, as a push may be running. False if it was there already."""
    if file.is_file() and file.read_bytes() == content and file.stat().st_mode & mode == mode:
        return False
    make_folder(file.parent)
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.chmod(mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    return True


@cache
def try_python(python: str) -> None:
    """Raise unless this user can load all of the gate in the way that a shim does."""
    try:
        done = subprocess.run(
            [python, *HOOK_ARGUMENTS, "ping"], capture_output=True, text=True, check=False
        )
    except OSError as error:
        said = error.strerror or str(error)
    else:
        if not done.returncode:
            return
        said = done.stderr.strip().rpartition("\n")[2]
    raise GitauditError(
        f"a hook cannot load gitaudit with {python}: {said}",
        "Install gitaudit in a virtualenv (hooks ignore PYTHONPATH), then run "
        "`gitaudit install-hooks` from it.",
    )
