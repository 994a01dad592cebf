"""Keeps a laptop from sleeping while a run lasts."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_SYSTEMD_IS_RUNNING = "/run/systemd/system"


@contextmanager
def keep_awake() -> Iterator[None]:
    """Prevent sleep during the block, with caffeinate or systemd-inhibit if there is one."""
    inhibitor = _inhibitor()
    if not inhibitor or not shutil.which(inhibitor[0]):
        yield
        return
    # `cat` ends when its stdin closes, so the machine may sleep again even after a `kill -9`.
    with subprocess.Popen(
        [*inhibitor, "cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # no terminal to ask for a password on
    ):
        yield


def _inhibitor() -> list[str]:
    if sys.platform == "darwin":
        return ["caffeinate", "-i", "-s"]
    if os.path.isdir(_SYSTEMD_IS_RUNNING):
        return ["systemd-inhibit", "--what=idle:sleep", "--who=gitaudit", "--why=A run is live"]
    return []
