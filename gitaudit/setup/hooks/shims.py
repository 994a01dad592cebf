"""Renders and writes the shims: the small shell scripts in hooks/ that call gitaudit."""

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
from gitaudit.util.files import write_atomic
from gitaudit.util.shipped import shipped

CLONE_HOOKS = ("pre-commit", "pre-merge-commit", "pre-push")
HOST_HOOKS = ("pre-receive",)
HOOK_ARGUMENTS = ("-E", "-P", "-m", "gitaudit.cli.hook")

EarlierHook = Literal["kept", "hooksPath", "nothing"]
"""Where a shim finds the hook that it must run first."""

_MARK = b"# Written by `gitaudit install-hooks`"


def render(hook: str, earlier: EarlierHook, prefix: str = "", *, source: str = "") -> bytes:
    """Return a hook's shim, with this installation's paths filled in.

    `prefix` starts each line that it prints. `source` names the script, if not `hook`.
    """
    settings = {
        "HOOK": hook,
        "PYTHON": sys.executable,
        "PACKAGE": os.path.dirname(gitaudit.__file__),
        "PREFIX": prefix,
        "FOLLOWS": earlier,
    }
    common = shipped("hooks/common.sh").read_text().partition("\n")[2]
    common = re.sub("@([A-Z]+)@", lambda found: shlex.quote(settings[found[1]]), common)
    script = shipped(f"hooks/{source or hook}").read_text()
    return os.fsencode(script.replace(". ./common.sh\n", common))


def read_start(file: Path) -> bytes:
    """Return the start of a file, which is enough to tell which tool wrote a hook."""
    if not file.is_file():
        return b""
    with file.open("rb") as hook:
        return hook.read(4096)


def is_shim(file: Path) -> bool:
    return _MARK in read_start(file)


def python_of(shim: Path) -> str:
    """Return the Python interpreter that a shim runs."""
    found = re.search(rb"^python=(.+)$", read_start(shim), re.MULTILINE)
    return shlex.split(os.fsdecode(found[1]))[0] if found else ""


def make_folder(folder: Path) -> None:
    """Create a folder with its parent's permissions, whatever the umask.

    Git skips a hook that the pushing user cannot reach.
    """
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        shutil.copymode(folder.parent, folder)


def write_if_changed(file: Path, content: bytes, mode: int = 0o755) -> bool:
    """Write a file atomically, as a push may be running. Return whether it changed."""
    if file.is_file() and file.read_bytes() == content and file.stat().st_mode & mode == mode:
        return False
    make_folder(file.parent)
    write_atomic(file, content, mode)
    return True


@cache
def check_python(python: str) -> None:
    """Raise an error unless `python`, run as a shim runs it, can import the hooks."""
    try:
        done = subprocess.run(
            [python, *HOOK_ARGUMENTS, "ping"], capture_output=True, text=True, check=False
        )
    except OSError as error:
        reason = error.strerror or str(error)
    else:
        if not done.returncode:
            return
        reason = done.stderr.strip().rpartition("\n")[2]
    raise GitauditError(
        f"a hook cannot load gitaudit with {python}: {reason}",
        "Install gitaudit in a virtualenv (hooks ignore PYTHONPATH), then run "
        "`gitaudit install-hooks` from it.",
    )
