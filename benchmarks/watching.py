"""`status` beside an import of click, how soon `follow` shows an event, and a command's start."""

import json
import statistics
import subprocess
import time

from benchmarks.harness import IMPORT_CLICK, Command, compare, scratch_home, verdict
from gitaudit.config.loop_toml import SandboxSettings
from gitaudit.sandbox.process import run_process
from gitaudit.sandbox.wrapper import Sandbox, open_sandbox
from tests.support.live_runs import live_run
from tests.support.repos import Clone

LONG_RUN_EVENTS = 1_000_000


def status(short, long):
    with live_run(short), live_run(long) as events:
        for number in range(LONG_RUN_EVENTS):
            events.emit("step", step=("Thinking", "Testing")[number % 2])
        commands = {
            "import click": Command(IMPORT_CLICK),
            "status, 1 event": Command(("gitaudit", "status"), short.path, 6),
            "status, 1,000,000 events": Command(("gitaudit", "status"), long.path, 6),
        }
        click, few, many = (timing.seconds for timing in compare("status", commands, 21).values())
    verdict("status", many * 1000, at_most=100, unit=" ms")
    verdict("status against import click", many / click, at_most=1.5)
    verdict("a long run against a short one", many / few, at_most=1.2)


def follow(clone):
    delays = []
    with live_run(clone) as events:
        command = ["gitaudit", "follow", "--json"]
        follower = subprocess.Popen(command, cwd=clone.path, stdout=subprocess.PIPE)
        follower.stdout.readline()
        for number in range(100):
            time.sleep(number / 2000)
            events.emit("notice", text="now")
            written = json.loads(follower.stdout.readline())["time"]
            delays.append(time.time() - written)
        events.emit("run_ended", state="complete")
    follower.communicate()
    print("\nfollow")
    verdict("the slowest of 100 events", max(delays) * 1000, at_most=200, unit=" ms")


def start(clone):
    def through(sandbox):
        return lambda: run_process(sandbox.wrap(["true"]), cwd=str(clone.path), timeout=60)

    sandbox = open_sandbox(clone.open(), SandboxSettings())
    ways = {
        "subprocess.run": lambda: subprocess.run(["true"], check=True),
        "run_process": through(Sandbox()),
        f"run_process, sandbox: {sandbox.kind}": through(sandbox),
    }
    seconds = {name: [] for name in ways}
    for _ in range(50):
        for name, way in ways.items():
            started = time.perf_counter()
            way()
            seconds[name].append(time.perf_counter() - started)
    print("\nStarting `true`")
    for name, times in seconds.items():
        print(f"  {name:<52} {statistics.median(times) * 1000:>10,.1f} ms")


def main():
    with scratch_home() as home:
        short, long = Clone.init(home / "short"), Clone.init(home / "long")
        status(short, long)
        follow(short)
        start(short)


if __name__ == "__main__":
    main()
