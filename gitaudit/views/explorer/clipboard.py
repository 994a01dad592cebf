"""Copies through the desktop or tmux, since many terminals ignore the escape sequence for it."""

import os
import shutil
import subprocess
import threading
from contextlib import suppress

# Each program, with the variable that says its clipboard is there.
_COPIERS = (
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("HOME", ("pbcopy",)),
    ("TMUX", ("tmux", "load-buffer", "-w", "-")),
)


def copy(text: str) -> None:
    def run(command: tuple[str, ...]) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            quiet = subprocess.DEVNULL
            subprocess.run(command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=5)

    for variable, command in _COPIERS:
        if os.environ.get(variable) and shutil.which(command[0]):
            threading.Thread(target=run, args=(command,), daemon=True).start()
