"""Kills the loop at random moments, and shows that nothing is lost and nothing is done twice.

python -m tests.long.kills [KILLS] [SEED]
"""

import os
import random
import signal
import sys
import time
from collections import Counter

import psutil

from gitaudit.runs.lock import live_loop
from tests.support.loops import NO_SANDBOX, Project, checklist, wait_for
from tests.support.scripted_agent import CHECK, QUICK, command_line, holding, new_tally, read_tally

MISBEHAVIOURS = [name for name in QUICK if name != "hits_a_usage_limit"]
WAYS = {
    "SIGKILL": (os.kill, signal.SIGKILL),
    "SIGKILL to the group": (os.killpg, signal.SIGKILL),
    "Ctrl-C": (os.killpg, signal.SIGINT),
    "SIGTERM": (os.kill, signal.SIGTERM),
}
HARD = ["SIGKILL", "SIGKILL to the group"]


def kill(loop, way, root, tally, *, sandbox):
    """At any moment but between an agent's deed and its line in the tally. Gives the signal."""
    send, number = WAYS[way]
    with holding(tally):
        send(loop.pid, number)
        if sandbox and number == signal.SIGKILL:  # bubblewrap passes it on, a moment later
            wait_for(lambda: not _has_agent(root))
    return number


def _has_agent(root):
    return any(
        process.info["cwd"] == str(root) and "scripted_agent" in str(process.info["cmdline"])
        for process in psutil.process_iter(["cwd", "cmdline"])
    )


def survive_kills(folder, kills, seed, *, sandbox=False, ways=HARD):
    """Figures of what happened; an AssertionError if a promise was broken."""
    draw, figures = random.Random(seed), Counter()
    tally, writable = new_tally(folder / "tally")
    project = Project.create(folder / "work", 3, writable if sandbox else NO_SANDBOX)
    git_dir = project.path / ".git"

    def arguments(**misbehaving):
        command = command_line(tally=tally, claude=True, only=MISBEHAVIOURS, **misbehaving)
        return ["--agent", "claude", "--command", command, "--check", CHECK, "--keep-going"]

    # Three iterations from a standing start: the span in which each kill falls.
    with project.started(*arguments()) as loop:
        wait_for(lambda: live_loop(str(git_dir)))
        began = time.monotonic()
        assert loop.wait() == 0, loop.stdout.read()
        span = time.monotonic() - began
    tasks = 3 + 2 * kills + 4
    project.append("tasks.md", checklist(tasks).split("Task 3\n")[1])
    while figures["kills"] < kills:
        with project.started(*arguments(seed=draw.random(), rate=0.4)) as loop:
            wait_for(lambda loop=loop: live_loop(str(git_dir)) or loop.poll() is not None)
            time.sleep(draw.uniform(0, span))
            if loop.poll() is not None:
                assert loop.returncode in (2, 3, 5), loop.stdout.read()
                continue
            number = kill(loop, draw.choice(ways), project.path, tally, sandbox=sandbox)
            assert loop.wait() in (-number, 130, 2, 3, 5), loop.stdout.read()
        figures["kills"] += 1
        figures["kills with an iteration open"] += (git_dir / "gitaudit-loop/intent.json").exists()
        figures["kills while the branch moved"] += (git_dir / "gitaudit-loop/advance.json").exists()
    with project.started(*arguments(), "-n", tasks * 2, "--dollars", tasks * 2) as loop:
        output = loop.communicate()[0]
        assert loop.returncode == 0, output
    return dict(figures) | hold_to_account(project, read_tally(tally), tasks)


def hold_to_account(project, told, tasks):
    """Compare the record with what the agent says that it did."""
    records = [record for record in project.records() if not record.only_closes]
    recorded = {(record.run, record.iteration): record for record in records}
    done = Counter(record.task for record in records if record.status == "done")
    assert done == {f"T-{number}": 1 for number in range(1, tasks + 1)}
    assert len(recorded) == len(records), "an iteration is on the record twice"
    assert told.keys() == recorded.keys()
    landed = set(project.git("ls-tree", "-r", "--name-only", "HEAD").split("\n"))
    written = {facts["file"] for facts in told.values() if "file" in facts}
    assert written <= landed, f"work was lost: {written - landed}"
    for key, facts in told.items():
        record = recorded[key]
        assert record.status in (facts.get("status"), "interrupted"), (facts, record)
        assert (record.cost and record.cost.usd) == facts.get("cost"), (facts, record)
    logs = [project.path / "log.md", *project.path.glob("log/*")]
    entries = sum(log.read_text().count("\n- **Harness**") for log in logs)
    assert entries == len(project.records())
    assert project.git("status", "--porcelain") == ""
    assert project.json("verify")["violations"] == []
    statuses = Counter(record.status for record in records)
    return {"tasks": tasks, "iterations": len(records), "files": len(written), **statuses}


if __name__ == "__main__":
    from benchmarks.harness import scratch_home

    # A shell starts a background job with Ctrl-C ignored, and the loops would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    kills, seed = (int(word) for word in [*sys.argv[1:], *["200", "1"][len(sys.argv) - 1 :]])
    for title, count, options in (
        ("kill -9, in the sandbox", kills // 2, {"sandbox": True}),
        ("kill -9, with git's directory writable", kills - kills // 2, {}),
        ("Ctrl-C and SIGTERM", kills // 2, {"ways": ["Ctrl-C", "SIGTERM"]}),
    ):
        with scratch_home() as home:
            print(title, survive_kills(home, count, seed, **options), flush=True)
