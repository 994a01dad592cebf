"""Times commands beside their peers, in one run, and prints ratios.

A benchmark is a module with `main()`, run as `python -m benchmarks.NAME`. It works inside
`scratch_home()`, times with `compare()`, and prints each claim with `verdict()`.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gitaudit.record import Cost, Tokens
from tests.support.home import isolated_environment, stop_gpg_agents
from tests.support.tools import TOOLS

# prek, pre-commit, gitlint and PyDriller, from `make bench`.
PEERS_BIN = TOOLS / "peers" / "bin"
IMPORT_CLICK = (sys.executable, "-c", "import click")


class Command(NamedTuple):
    argv: tuple
    cwd: Path | None = None
    code: int | tuple = 0
    input: bytes = b""
    prepare: object = None
    """Called before each run, outside the timing."""
    env: dict | None = None


class Timing(NamedTuple):
    seconds: float
    peak_mb: float


@contextmanager
def scratch_home():
    """A temporary folder that is also HOME, with this environment's gitaudit first on PATH."""
    home, before = Path(tempfile.mkdtemp(prefix="gb", dir="/tmp")), dict(os.environ)
    environment = isolated_environment(home)
    os.environ.clear()
    os.environ.update(environment)
    try:
        yield home
    finally:
        stop_gpg_agents(home)
        os.environ.clear()
        os.environ.update(before)
        shutil.rmtree(home, ignore_errors=True)


def varied_facts(number):
    """As in a real night, no two records have the same figures."""
    dice = random.Random(number)
    steps = dice.sample(["Implementing", "Reading code", "Thinking", "Verifying", "Testing"], 4)
    return {
        "title": f"Make part {dice.getrandbits(32):x} of the shop behave as it should",
        "source": "tasks.md",
        "duration": dice.uniform(280, 300),
        "turns": dice.randrange(5, 60),
        "tokens": Tokens(*(dice.randrange(1_000, 900_000) for _ in Tokens._fields)),
        "cost": Cost(dice.uniform(0.5, 2)),
        "steps": {step: dice.uniform(40, 90) for step in steps},
        "transcript": f"sha256:{dice.getrandbits(256):064x}",
    }


def measure(command, launcher=()):
    """The wall time of one run. A wrong exit code fails the benchmark."""
    if command.prepare:
        command.prepare()
    started = time.perf_counter()
    done = subprocess.run(
        [str(word) for word in (*launcher, *command.argv)],
        cwd=command.cwd,
        input=command.input,
        env={**os.environ, **(command.env or {})},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=False,
    )
    seconds = time.perf_counter() - started
    codes = command.code if isinstance(command.code, tuple) else (command.code,)
    assert done.returncode in codes, (
        f"{command.argv} exited {done.returncode}: {done.stderr[-2000:]}"
    )
    return seconds


def peak_mb(command):
    """The largest process's memory. GNU time asks, as our own child would inherit our size."""
    with tempfile.NamedTemporaryFile("r") as output:
        measure(command, ("/usr/bin/time", "--quiet", "--format=%M", "--output", output.name))
        return int(output.read()) / 1000


def compare(title, commands, rounds=7):
    """Each command's median time and peak memory. Runs are interleaved, after one to warm up."""
    peaks = {name: peak_mb(command) for name, command in commands.items()}
    runs = [{name: measure(command) for name, command in commands.items()} for _ in range(rounds)]
    print(f"\n{title}")
    timings = {}
    for name in commands:
        timings[name] = Timing(statistics.median(run[name] for run in runs), peaks[name])
        print(f"  {name:<52} {timings[name].seconds * 1000:>10,.1f} ms {peaks[name]:>6,.0f} MB")
    return timings


def verdict(claim, value, at_least=None, at_most=None, unit="x"):
    """Print a measured figure beside its goal."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    goal = f"at least {at_least}" if at_least is not None else f"at most {at_most}"
    print(f"  {'met ' if met else 'MISS'} {claim}: {value:,.2f}{unit} ({goal}{unit})", flush=True)
