"""`blame` against `git blame`, on a file that each of many commits changed."""

import random

from benchmarks.harness import Command, compare, scratch_home, varied_facts, verdict
from tests.support.nights import COMPLETE, Night
from tests.support.repos import Clone

COMMITS = 5000
LINES = 3000
LINES_CHANGED = 6
RUN_LENGTH = 20
PATH = "src/shop.py"


def long_history(folder, *, adopted):
    """Each commit rewrites a few lines: as a signed iteration, or with another tool's trailer."""
    dice = random.Random(1)

    def line():
        return f"    value_{dice.getrandbits(24)} = compute({dice.getrandbits(40)}, limit)\n"

    lines = [line() for _ in range(LINES)]
    clone = Clone.init(folder)
    with Night(clone, hours_ago=COMMITS / 12 + 1, adopt=adopted) as night:
        for number in range(1, COMMITS + 1):
            start = dice.randrange(LINES - LINES_CHANGED)
            lines[start : start + LINES_CHANGED] = [line() for _ in range(LINES_CHANGED)]
            files = {PATH: "".join(lines)}
            if not adopted:
                night.commit(
                    files, "Edit\n\nCo-Authored-By: Claude <noreply@anthropic.com>\n", by=None
                )
                continue
            stop = None if number % RUN_LENGTH else COMPLETE
            night.iteration(f"T-{number}", files=files, stop=stop, **varied_facts(number))
            if stop:
                night.new_run()
    clone.git("repack", "-adfq")
    totals = clone.json("blame", PATH)["totals"]
    assert totals == {"lines": LINES, "agents": LINES, "proven": LINES if adopted else 0}
    return clone


def main():
    with scratch_home() as home:
        for kind, adopted in (("signed iterations", True), ("other tools' commits", False)):
            path = long_history(home / str(adopted), adopted=adopted).path
            commands = {
                "git blame": Command(("git", "blame", PATH), path),
                "blame": Command(("gitaudit", "blame", PATH), path),
                "blame --json": Command(("gitaudit", "blame", "--json", PATH), path),
                "blame FILE:LINE": Command(("gitaudit", "blame", f"{PATH}:1"), path),
            }
            title = f"A file of {LINES:,} lines, changed by {COMMITS:,} {kind}"
            timings = compare(title, commands, rounds=3)
            for name in ("blame", "blame --json"):
                ratio = timings[name].seconds / timings["git blame"].seconds
                verdict(f"{name} against git blame", ratio, at_most=1.25)


if __name__ == "__main__":
    main()
