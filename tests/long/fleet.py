"""Loops in several clones finish one task list through one guarded host; one is killed midway.

python -m tests.long.fleet [LOOPS] [TASKS]

The check takes a second, and notes each iteration that runs it.
"""

import os
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack

from tests.support.loops import Project, wait_for
from tests.support.scripted_agent import CHECK, command_line, new_tally, read_tally

MISBEHAVIOURS = ("fails_the_check", "gives_no_signal", "appends_to_the_log", "ticks_every_task")


def share_a_list(folder, loops, tasks, claim_expires="60s", check_seconds=1):
    """Figures of what happened; an AssertionError if a promise was broken."""
    tally, writable = new_tally(folder / "tally")
    settings = f'{writable}[push]\nclaim_expires = "{claim_expires}"\n'
    origin = Project.create(folder / "origin", tasks, settings, config="[log]\nrotate_at = 8000\n")
    host = Project.init(folder / "host.git", "--bare")
    host.gitaudit("install-hooks")
    origin.git("push", host.path, "main")
    clones = [Project(host.clone_to(folder / f"clone{n}").path) for n in range(loops)]
    checked = tally.with_name("checked")
    note = f'echo "$GITAUDIT_RUN/$GITAUDIT_ITERATION" >> {checked}'
    check = f"{note}; sleep {check_seconds}; {CHECK}"
    began = time.monotonic()
    with ExitStack() as stack:
        running = []
        for number, clone in enumerate(clones):
            # The first loop's agent soon hangs. It is killed when half the tasks are done.
            script = [*["honest"] * (tasks // 20), "hangs"] if number == 0 else []
            command = command_line(*script, seed=number, rate=0.2, only=MISBEHAVIOURS, tally=tally)
            options = ("--push", "--branch", "main", "--attempts", 9, "--check", check)
            running.append(stack.enter_context(clone.started("--command", command, *options)))
            wait_for(tally.exists)  # so that the others cannot finish before the first begins
        victim, *others = running

        def hanging():
            assert victim.poll() is None, victim.stdout.read()
            return [facts for facts in read_tally(tally).values() if facts["behaviour"] == "hangs"]

        wait_for(hanging, 1800)
        wait_for(lambda: host.git("show", "main:tasks.md").count("[x]") >= tasks // 2, 1800)
        os.killpg(victim.pid, signal.SIGKILL)
        for loop in others:
            output = loop.communicate()[0]
            assert loop.returncode == 0, output
    seconds = time.monotonic() - began
    # The dead loop's clone comes back, and puts its last iteration on the record.
    clones[0].gitaudit("run", "--command", command_line(), "--push", "--branch", "main")
    fresh = Project(host.clone_to(folder / "fresh").path)
    records = [record for record in fresh.records() if not record.only_closes]
    done = Counter(record.task for record in records if record.status == "done")
    assert done == {f"T-{number}": 1 for number in range(1, tasks + 1)}
    assert sorted((record.run, record.iteration) for record in records) == sorted(read_tally(tally))
    log = "".join(path.read_text() for path in [fresh.path / "log.md", *fresh.path.glob("log/*")])
    for record in records:
        assert log.count(f"run {record.run}, iteration {record.iteration}\n") == 1
    assert fresh.read("tasks.md").count("[x]") == tasks
    assert len(list(fresh.path.glob("work/*"))) == tasks
    assert fresh.json("verify")["violations"] == []
    assert host.git("for-each-ref", "refs/gitaudit/claims") == ""
    by_loop = Counter(record.run for record in records if record.status == "done")
    # The runs at the start and the closing checks belong to no iteration.
    runs = Counter(checked.read_text().split())
    runs_by_task = Counter(runs[record.address] for record in records if record.status == "done")
    assert set(runs_by_task) <= {1, 2}, runs_by_task
    waits = [(record.steps or {}).get("Committing", 0) for record in records]
    return {
        "seconds": round(seconds),
        "iterations": len(records),
        **Counter(record.status for record in records),
        "tasks by runs of the checks": dict(runs_by_task),
        "longest wait": round(max(waits)),
        "tasks by loop": sorted(by_loop.values()),
    }


if __name__ == "__main__":
    from benchmarks.harness import scratch_home

    loops, tasks = (int(word) for word in [*sys.argv[1:], *["4", "40"][len(sys.argv) - 1 :]])
    with scratch_home() as home:
        print(share_a_list(home, loops, tasks))
