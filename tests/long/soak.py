"""Three loops share one list through a guarded host, while agents misbehave and loops are killed.

python -m tests.long.soak [ITERATIONS] [SEED]

It goes on until the list is done, which takes about 6% more than ITERATIONS. A fresh clone's report
must then equal the agents' own tally of tasks, iterations and cost.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event

import psutil

from gitaudit.runs.lock import live_loop
from tests.long.kills import WAYS, kill
from tests.support.loops import Project, wait_for
from tests.support.repos import Clone
from tests.support.scripted_agent import (
    CHECK,
    QUICK,
    SECRET,
    SLOW,
    USERS_BRANCH,
    command_line,
    new_tally,
    read_tally,
)

LOOPS = 3
STOPS = ("stop", "stop --now")
SETTINGS = """
[caps]
iterations = 100_000
dollars = 100_000
timeout = "6s"
stall = "1s"
[push]
claim_expires = "{claim_expires}s"
"""
# Done, stopped, or stopped for an agent's reason: 64 is for the bad login alone.
USUAL_EXITS = (0, 2, 3, 4, 5, 130)


class Machine:
    """A user's clone, in which a loop is started again whenever it ends."""

    def __init__(self, folder, host, tally, *, sandbox):
        self._tally, self._sandbox = tally, sandbox
        self.clone = clone = Project(host.clone_to(folder / "clone").path)
        self.temporary, self.output = folder / "tmp", folder / "output"
        self.temporary.mkdir()
        self.kills, self.killed_runs = Counter(), set()
        self._env = {**os.environ, "TMPDIR": str(self.temporary)}
        if not sandbox:  # as where user namespaces are forbidden
            Clone(folder).write({"bin/bwrap": "#!/bin/sh\nexit 1\n"})
            (folder / "bin/bwrap").chmod(0o755)
            self._env["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        # A real host does not die with the loop's process group.
        clone.git("config", "remote.origin.receivePack", "setsid git-receive-pack")
        clone.git("branch", USERS_BRANCH)
        clone.write({".env": "mine\n", "tasks.md": "A draft\n"})
        clone.git("stash")
        self.belongings_before = self.belongings()

    def belongings(self):
        """What is the user's, and no loop may touch."""
        refs = self.clone.git("rev-parse", USERS_BRANCH, "refs/stash")
        return refs, self.clone.read(".env"), self.clone.read(".git/config")

    def keep_running(self, draw, lifetime, given_up):
        """Until a loop finds the list complete."""
        while not given_up.is_set():
            agent = command_line(
                seed=draw.random(), only=(*QUICK, *SLOW), tally=self._tally, claude=True
            )
            loop = self._start(agent)
            try:
                self._see_off(loop, draw, time.monotonic() + draw.uniform(0, 2 * lifetime))
            finally:
                loop.kill()
            if loop.returncode == 0:
                return

    def _start(self, command):
        options = ("--agent", "claude", "--check", CHECK, "--push", "--branch", "main")
        with self.output.open("a") as output:
            return subprocess.Popen(
                ["gitaudit", "run", "--command", command, "--keep-going", *options],
                cwd=self.clone.path,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def _see_off(self, loop, draw, kill_at):
        """Wait for the loop to end, or end it when its time comes."""
        expected, git_dir = USUAL_EXITS, str(self.clone.path / ".git")
        while loop.poll() is None:
            if time.monotonic() > kill_at and (owner := live_loop(git_dir)):
                way = draw.choice([*WAYS, *STOPS])
                if way in STOPS:
                    self.clone.gitaudit(*way.split())
                else:
                    number = kill(loop, way, self.clone.path, self._tally, sandbox=self._sandbox)
                    expected += (-number,)
                self.kills[way] += 1
                if way != "stop":
                    self.killed_runs.add(owner.run)
                loop.wait(300)
            time.sleep(0.1)
        said = self.output.read_text(errors="replace")[-2000:]
        bad_login = loop.returncode == 64 and "cannot log in" in said
        assert loop.returncode in expected or bad_login, f"exit {loop.returncode}:\n{said}"


def soak(folder, iterations, seed, *, lifetime=40, hours=2):
    """Figures of what happened; an AssertionError if a promise was broken.

    A loop is killed after `lifetime` seconds, on average, unless it ends sooner.
    """
    tally, writable = new_tally(folder / "tally")
    tasks, files = iterations * 3 // 4 + LOOPS, {".gitignore": ".env\n"}
    settings = writable + SETTINGS.format(claim_expires=max(4 * lifetime, 30))
    origin = Project.create(folder / "origin", tasks, settings, files=files)
    host = Project.init(folder / "host.git", "--bare")
    host.git("config", "gc.auto", "2000")
    host.git("config", "gc.autoDetach", "true")
    host.gitaudit("install-hooks")
    origin.git("push", host.path, "main")
    machines = [Machine(folder / f"machine{n}", host, tally, sandbox=n > 0) for n in range(LOOPS)]
    began, given_up = time.monotonic(), Event()
    with ThreadPoolExecutor(LOOPS) as pool:
        running = [
            pool.submit(each.keep_running, random.Random(f"{seed} {n}"), lifetime, given_up)
            for n, each in enumerate(machines)
        ]
        try:
            late = wait(running, hours * 3600, FIRST_EXCEPTION).not_done
        finally:
            given_up.set()
        for each in running:
            each.result()
    assert not late, f"the list was not done in {hours} hours"
    figures = {"seconds": round(time.monotonic() - began)}
    figures["kills"] = dict(sum((each.kills for each in machines), Counter()))
    fresh, told = Project(host.clone_to(folder / "fresh").path), read_tally(tally)
    figures |= compare_report(fresh, told, set().union(*(each.killed_runs for each in machines)))
    check_nothing_lost(fresh, told, machines)
    check_nothing_left(folder, host, machines)
    # With no hook too, git leaves one when a client's death in mid-push ends it with SIGPIPE.
    figures["quarantine folders on the host"] = len(list(host.path.glob("objects/tmp_objdir-*")))
    return figures


def compare_report(fresh, told, killed_runs):
    """Each iteration is as its agent says, but that the last of a killed run may be interrupted."""
    report = fresh.json("report", "--all")
    rows = [(run["id"], row) for run in report["runs"] for row in run["iterations"]]
    reported = {(run, row["number"]): row for run, row in rows}
    recorded = [record for record in fresh.records() if not record.only_closes]
    assert len(recorded) == len(reported), "an iteration is on the record twice"
    assert told.keys() == reported.keys(), told.keys() ^ reported.keys()
    for (run, number), row in reported.items():
        facts = told[run, number]
        assert (row["task"], row.get("cost_usd")) == (facts["task"], facts.get("cost")), row
        cut_short = run in killed_runs and (run, number + 1) not in told
        assert row["status"] in (facts.get("status"), cut_short and "interrupted"), (facts, row)
    done = {facts["task"] for facts in told.values() if facts.get("status") == "done"}
    cost = round(sum(facts.get("cost") or 0 for facts in told.values()), 2)
    tally = {"tasks_done": len(done), "iterations": len(told), "cost_usd": cost}
    totals = {name: round(report["totals"][name], 2) for name in tally}
    assert totals == tally
    landed = [row["task"] for row in reported.values() if row["status"] == "done"]
    assert sorted(landed) == sorted(done)
    assert fresh.read("tasks.md").count("[x]") == len(done)
    assert fresh.json("verify")["violations"] == []
    interrupted = [row for row in reported.values() if row["status"] == "interrupted"]
    return {
        "runs": len(report["runs"]),
        "tally": tally,
        "report": totals,
        "statuses": dict(Counter(row["status"] for row in reported.values())),
        "interrupted, with a cost": sum(row.get("cost_usd") is not None for row in interrupted),
        "behaviours": dict(Counter(facts["behaviour"] for facts in told.values())),
    }


def check_nothing_lost(fresh, told, machines):
    log = "".join(path.read_text() for path in [fresh.path / "log.md", *fresh.path.glob("log/*")])
    assert log.count("\n- **Harness**") == len(fresh.records())
    assert SECRET not in log + fresh.git("log")
    assert "gitaudit.invalid" not in fresh.git("log", "--format=%ce"), "an agent's commit landed"
    kept = set(fresh.git("ls-files").split("\n"))
    done = (told[each.run, each.iteration] for each in fresh.records() if each.status == "done")
    landed = {facts["file"] for facts in done if "file" in facts}
    assert landed <= kept, f"a later commit took work back: {landed - kept}"
    for machine in machines:
        listing = ("--glob=refs/gitaudit/*", "--not", "main", "--format=", "--name-only", "-m")
        kept.update(machine.clone.git("log", *listing).split("\n"))
        assert machine.belongings() == machine.belongings_before
    written = {facts["file"] for facts in told.values() if "file" in facts}
    assert written <= kept, f"work was lost: {written - kept}"


def check_nothing_left(folder, host, machines):
    with suppress(AssertionError):  # the host may still be packing
        wait_for(lambda: not _processes_in(folder))
    assert _processes_in(folder) == []
    for machine in machines:
        git_dir = machine.clone.path / ".git"
        assert machine.clone.git("status", "--porcelain") == ""
        litter = [*machine.temporary.iterdir()]
        for pattern in ("*.lock", "*.new", "gitaudit-loop/tmp/*", "intent.json", "advance.json"):
            litter += git_dir.rglob(pattern)
        assert not litter, litter
    assert not list(host.path.rglob("*.lock"))


def _processes_in(folder):
    """Those that work in `folder`, or that a loop there started."""
    return [
        process.info["cmdline"]
        for process in psutil.process_iter(["cmdline", "cwd", "environ"])
        for place in (process.info["cwd"], (process.info["environ"] or {}).get("TMPDIR"))
        if (place or "").startswith(f"{folder}/")
    ]


if __name__ == "__main__":
    from pprint import pp

    from benchmarks.harness import scratch_home

    # A shell starts a background job with Ctrl-C ignored, and the loops would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    iterations, seed = (int(word) for word in [*sys.argv[1:], *["2000", "1"][len(sys.argv) - 1 :]])
    with scratch_home() as home:
        pp(soak(home, iterations, seed))
