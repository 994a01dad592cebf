"""`run --detach`: the run starts in sight, and leaves the terminal once all is in order."""

import os
import signal
import sys
from collections.abc import Callable

from gitaudit.runs.folders import open_private
from gitaudit.views.output import say

OUTPUT_FILE = "output.log"


def detaching(*, quiet: bool) -> Callable[[str], None]:
    """Fork. The parent exits when the child calls what this returns, or else as the child does."""
    waiting, ready = os.pipe()
    if child := os.fork():
        os.close(ready)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the child hears it too, and answers for both
        if os.read(waiting, 1):
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os._exit(code if code >= 0 else 128 - code)
    os.close(waiting)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # for the git processes that start before `leave`

    def leave(run_folder: str) -> None:
        run = os.path.basename(run_folder)
        say(f"Run {run} goes on in the background (pid {os.getpid()}).", err=quiet)
        say("See `gitaudit status` or `gitaudit follow`; end it with `gitaudit stop`.", err=quiet)
        os.setsid()
        output = open_private(os.path.join(run_folder, OUTPUT_FILE), os.O_WRONLY | os.O_CREAT)
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(output, stream.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.write(ready, b"!")

    return leave
