"""`report`: a window's cost against the history's length, and `--all` against `git log`."""

import random
import time

from benchmarks.harness import IMPORT_CLICK, Command, compare, scratch_home, varied_facts, verdict
from tests.support.nights import COMPLETE, Night
from tests.support.repos import Clone

RUN_LENGTH, SECONDS_EACH, RUNS_IN_THE_NIGHT = 20, 300, 2
FILES, LINES = 600, 300


def long_history(folder, commits):
    """Signed iterations only, which cost the most to read. The last two runs are tonight's."""
    clone = Clone.init(folder)
    runs = commits // RUN_LENGTH
    with Night(clone, hours_ago=commits * SECONDS_EACH / 3600 + 25, rotate_at=4000) as night:
        for run in range(runs):
            if run == runs - RUNS_IN_THE_NIGHT:
                night.clock = int(time.time()) - 4 * 3600
            night.new_run()
            for number in range(1, RUN_LENGTH + 1):
                stop = COMPLETE if number == RUN_LENGTH else None
                night.iteration(f"T-{run}-{number}", stop=stop, **varied_facts(night.clock))
    assert clone.json("report", "--since", "12h")["totals"]["iterations"] == 40
    return clone


def real_sized_history(folder, commits):
    """Each iteration rewrites some 25 lines in each of four source files, and adds a log entry."""
    dice = random.Random(1)

    def line():
        return f"    value_{dice.getrandbits(24)} = compute({dice.getrandbits(40)}, limit)\n"

    files = {f"src/p{n % 30}/m{n}.py": [line() for _ in range(LINES)] for n in range(FILES)}
    clone = Clone.init(folder)
    with Night(clone, hours_ago=commits * SECONDS_EACH / 3600 + 1) as night:
        night.commit({path: "".join(lines) for path, lines in files.items()})
        for number in range(1, commits + 1):
            changed = dice.sample(sorted(files), 4)
            for path in changed:
                start = dice.randrange(LINES - 25)
                files[path][start : start + 25] = [line() for _ in range(25)]
            stop = None if number % RUN_LENGTH else COMPLETE
            texts = {path: "".join(files[path]) for path in changed}
            night.iteration(f"T-{number}", files=texts, stop=stop, **varied_facts(number))
            if stop:
                night.new_run()
    clone.git("repack", "-adfq")
    assert clone.json("report", "--all")["totals"]["iterations"] == commits
    return clone


def main():
    window = ("gitaudit", "report", "--since", "12h")
    everything = ("gitaudit", "report", "--all", "--json")
    with scratch_home() as home:
        sizes = (100, 10_000, 100_000)
        small, medium, large = (long_history(home / str(size), size).path for size in sizes)
        commands = {
            "report --since 12h, 100 commits": Command(window, small),
            "report --since 12h, 100,000 commits": Command(window, large),
            "python -c 'import click'": Command(IMPORT_CLICK),
        }
        short, long, floor = compare("A night of 40 iterations", commands, rounds=21).values()
        verdict("100,000 commits against 100", long.seconds / short.seconds, at_most=1.25)
        verdict("against importing click", long.seconds / floor.seconds, at_most=4)

        real = real_sized_history(home / "real", 5000).path
        commands = {
            "report --all --json, signatures and rules checked": Command(everything, real),
            "git log --numstat": Command(("git", "log", "--numstat"), real),
        }
        ours, git = compare("5,000 real-sized commits", commands, rounds=5).values()
        verdict("against git log --numstat", ours.seconds / git.seconds, at_most=1)

        commands = {
            "report --all --json, 10,000 iterations": Command(everything, medium),
            "report --all --json, 100,000 iterations": Command(everything, large),
        }
        tenth, whole = compare("Whole histories", commands, rounds=3).values()
        verdict("ten times the commits", whole.seconds / tenth.seconds, at_most=10)
        verdict("memory at 100,000", whole.peak_mb, at_most=200, unit=" MB")


if __name__ == "__main__":
    main()
