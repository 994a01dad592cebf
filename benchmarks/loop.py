"""What the loop itself costs: beside a bare shell loop, late in a run, in memory, in a replay."""

import json
import shlex
import statistics
import sys
from itertools import islice, pairwise

from benchmarks.harness import Command, compare, peak_mb, scratch_home, verdict
from tests.support.loops import DONE, HONEST, Project

ITERATIONS = 100
LONG_RUN = 510
BARE_LOOP = f"""
for n in $(seq {ITERATIONS}); do
    echo "iteration $n" >> log.md && git add log.md && git commit -q -S -m "Iteration $n" || exit
done
"""
# A gigabyte of Claude Code's events, then its result.
FLOOD = """
import json, sys
block = {"type": "tool_result", "tool_use_id": "t", "content": ("word " * 20 + "\\n") * 200}
line = json.dumps({"type": "user", "message": {"content": [block]}}) + "\\n"
sys.stdout.writelines([line] * (10**9 // len(line) + 1))
print(json.dumps({"type": "result", "result": "<promise>NO-CHANGE:it was a flood</promise>"}))
"""


def loop_command(project, command, *options):
    argv = ("gitaudit", "run", "--command", command, "-n", LONG_RUN, *options)
    return Command(
        argv, project.path, prepare=lambda: project.git("reset", "--hard", project.start)
    )


def beside_a_shell_loop(kind):
    with scratch_home() as home:
        ours = Project.create(home / "ours", ITERATIONS, loop="", kind=kind)
        bare = Project.create(home / "bare", ITERATIONS, loop="", team=ours.team)
        commands = {
            "gitaudit run, in its sandbox, start-up included": loop_command(ours, HONEST),
            "a shell loop: append, add, sign": Command(("sh", "-c", BARE_LOOP), bare.path),
        }
        title = f"{ITERATIONS} iterations of an instant agent, with {kind} keys"
        loop, shell = compare(title, commands, rounds=3).values()
        verdict("times the shell loop", loop.seconds / shell.seconds, at_most=6)


def iteration_starts(loop):
    events = map(json.loads, loop.stdout)
    return (event["time"] for event in events if event["kind"] == "iteration_started")


def late_in_a_long_run():
    """A new run goes alongside the long one's last iterations, so both meet the same noise."""
    with scratch_home() as home:
        old = Project.create(home / "old", LONG_RUN, loop="")
        new = Project.create(home / "new", LONG_RUN, loop="", team=old.team)
        # One file for every task, so that only the run grows, and not the project.
        arguments = ("--command", f"echo $GITAUDIT_TASK > work; {DONE}", "--ndjson", "-n")
        with old.started(*arguments, LONG_RUN) as long_run:
            starts = iteration_starts(long_run)
            assert len(list(islice(starts, LONG_RUN - 30))) == LONG_RUN - 30
            with new.started(*arguments, 20) as new_run:
                windows = list(starts)[-20:], list(iteration_starts(new_run))
        late, early = (statistics.median(b - a for a, b in pairwise(times)) for times in windows)
        print(f"\nNear iteration 5: {early * 1000:.1f} ms. Near 500: {late * 1000:.1f} ms")
        verdict("iteration 500 over iteration 5", late / early, at_most=1.1)


def flooded():
    with scratch_home() as home:
        project = Project.create(home / "flood", 1, loop="")
        flood = shlex.join([sys.executable, "-c", FLOOD])
        print("\nA stream of 1 GB")
        peak = peak_mb(loop_command(project, flood, "--agent", "claude"))
        verdict("peak memory", peak, at_most=150, unit=" MB")


def replay_cost():
    """Time a task whose check takes a second, by what it does to the tests."""
    loop = 'checks = ["sleep 1; cmp out tests/expected"]\n'
    files = {"out": "4\n", "tests/expected": "4\n", "tests/notes": "a\n"}
    files |= {f"src/{number}.txt": str(number) for number in range(1000)}
    tasks = {
        "no test changed": "echo x > work",
        "the old tests pass (1 more run)": "echo x | tee work > tests/notes",
        "they fail, with a reason (3 more runs)": "echo 5 | tee out > tests/expected",
    }
    with scratch_home() as home:
        project = Project.create(home / "replay", 1, loop=loop, files=files)
        commit = "gitaudit commit T-1 --tests-changed 'a new price'"
        commands = {"the check alone": Command(("sh", "-c", "sleep 1"), project.path)}
        for name, edit in tasks.items():
            commands[name] = Command(
                ("sh", "-c", f"{edit}; {commit}"),
                project.path,
                prepare=lambda: project.git("reset", "--hard", project.start),
            )
        compare("One task in a project of 1,000 files, with its replay", commands, rounds=3)


def main():
    for kind in ("openpgp", "ssh"):
        beside_a_shell_loop(kind)
    late_in_a_long_run()
    flooded()
    replay_cost()


if __name__ == "__main__":
    main()
