"""What the closing check and `verify --recheck` cost, beside the checks' own time."""

from benchmarks.harness import Command, compare, scratch_home, verdict
from tests.support.loops import HONEST, Project

TASKS = 8
FILES = 2000
CHECK_SECONDS = 0.5
CHECK = f"sleep {CHECK_SECONDS}; test ! -e app.sh || sh app.sh"
IGNORED_FILE = "mkdir -p lib; echo true > lib/util.sh; echo '. lib/util.sh' > app.sh"
BREAKS_ONE = f'if [ "$GITAUDIT_TASK" = T-3 ]; then {IGNORED_FILE}; fi; {HONEST}'


def closing_seconds(project, agent):
    """Return how long the closing check took, and how many checkouts it made."""
    project.git("reset", "--hard", project.start)
    events = project.loop(agent, checks=(CHECK,))
    said = [(event.get("text", ""), event["time"]) for event in events]
    began = next(time for text, time in said if text.startswith("Running the checks in a fresh"))
    ended = next(time for text, time in said if text.startswith("Fresh checkout:"))
    return ended - began, sum(text == CHECK and time >= began for text, time in said)


def main():
    with scratch_home() as home:
        files = {f"src/{n // 50}/{n}.py": f"value = {n}\n" * 50 for n in range(FILES)}
        project = Project.create(home / "work", TASKS, "", files | {".gitignore": "lib\n"})
        print(f"\nThe closing check of {TASKS} tasks, {FILES:,} files, a {CHECK_SECONDS} s check")
        for name, agent in (("fails, and finds the task", BREAKS_ONE), ("passes", HONEST)):
            rounds = sorted(closing_seconds(project, agent) for _ in range(3))
            seconds, checkouts = rounds[1]
            print(f"  {name:<28} {seconds * 1000:>8,.0f} ms, with the check run {checkouts}×")
            own = seconds / checkouts - CHECK_SECONDS
            verdict("gitaudit's own time for each checkout", own, at_most=1, unit=" s")

        commands = {
            "verify --recheck": Command(("gitaudit", "verify", "--recheck"), project.path),
            "the checks alone": Command(("sh", "-c", "; ".join([CHECK] * TASKS)), project.path),
        }
        recheck, checks = compare(f"Rechecking those {TASKS} tasks", commands, rounds=3).values()
        own = (recheck.seconds - checks.seconds) / TASKS
        verdict("gitaudit's own time for each task", own, at_most=1, unit=" s")


if __name__ == "__main__":
    main()
