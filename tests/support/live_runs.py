"""Runs as observers meet them: files on disk, and a process that holds their locks."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from gitaudit.runs import folders
from gitaudit.runs.events import EventLog
from gitaudit.runs.lock import claim

_HOLD = """
import sys
from tests.support.live_runs import live_run
from tests.support.repos import Clone
with live_run(Clone(sys.argv[1])) as events:
    events.emit("iteration_started", iteration=1, task="US-01", title="Parse")
    print(events.run, flush=True)
    sys.stdin.read()
"""


@contextmanager
def live_run(clone, listener=None):
    """A started run's EventLog, with `.run` and `.folder`, that owns the work tree."""
    repo = clone.open()
    run = folders.create_run(repo.common_dir)
    folder = folders.run_folder(repo.common_dir, run)
    with (
        claim(repo.git_dir, run=run, root=repo.root, common_dir=repo.common_dir) as owner,
        EventLog(folder, listener) as events,
    ):
        events.run, events.folder = run, folder
        events.emit("run_started", run=run, pid=owner.pid, root=repo.root, agent="claude")
        yield events


@contextmanager
def other_loop(clone):
    """A process, with `.run`, that stays in its first iteration until it is killed."""
    command = [sys.executable, "-c", _HOLD, clone.path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as loop:
        loop.run = loop.stdout.readline().decode().strip()
        yield loop


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return answer
