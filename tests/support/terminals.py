"""Runs a full-screen program in a pseudo-terminal of 200x50."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from contextlib import contextmanager


class Terminal:
    def __init__(self, descriptor, process):
        self._descriptor, self.process = descriptor, process

    def seconds_until(self, pattern, keys=b""):
        """Type, and wait until the program prints something that matches."""
        started, output = time.perf_counter(), b""
        os.write(self._descriptor, keys)
        while not re.search(pattern.encode(), output):
            assert select.select([self._descriptor], [], [], 60)[0], f"{pattern} never came"
            output = output[-4096:] + os.read(self._descriptor, 1 << 16)
        return time.perf_counter() - started

    def drain(self):
        """Take what the program has printed, so that it is not held up by a full terminal."""
        while select.select([self._descriptor], [], [], 0.1)[0]:
            os.read(self._descriptor, 1 << 16)

    def seconds_to_quit(self):
        started = time.perf_counter()
        self.seconds_until(r"\x1b\[\?1049l", b"q")
        assert self.process.wait() == 0
        return time.perf_counter() - started


@contextmanager
def terminal(argv, cwd):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"TERM": "xterm-256color"}
    with subprocess.Popen(argv, cwd=cwd, env=environment, **streams) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)
