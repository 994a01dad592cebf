"""Every command on a history shaped like git's own: long, much merged, and mostly people's."""

import random
import subprocess
import time
from collections import deque
from itertools import count

from benchmarks.commands import Project, time_everything
from benchmarks.gate import VERIFY, push
from benchmarks.harness import Command, compare, scratch_home, verdict

COMMITS, AGENT_COMMITS, YEARS = 82_000, 50, 20
TOP_FILES, DEEP_FILES, PEOPLE, OPEN_TOPICS = 500, 4_000, 2_000, 20
BY_CLAUDE = "Co-authored-by: Claude <noreply@anthropic.com>\n"


class History:
    """The input of `git fast-import`: topics of three commits, each merged some time after."""

    def __init__(self):
        dice = self.dice = random.Random(1)
        self.words = [
            "".join(dice.choices("etaoinshrdlu", k=dice.randint(2, 9))) for _ in range(3000)
        ]
        self.paths = [f"{dice.choice(self.words)}-{number}.c" for number in range(TOP_FILES)]
        for number in range(DEEP_FILES):
            folders = (f"d{dice.randrange(4)}" for _ in range(dice.randint(1, 6)))
            self.paths.append(f"{'/'.join(folders)}/{number}.c")
        self.weights = [8] * TOP_FILES + [1] * DEEP_FILES
        self.by_agents = set(dice.sample(range(COMMITS - 5_000, COMMITS, 4), AGENT_COMMITS))
        self.marks = count(1)
        self.start = int(time.time()) - YEARS * 365 * 86400 - 7 * 86400

    def __iter__(self):
        main = yield from self.commit(dict.fromkeys(self.paths, "int first;\n"), [])
        topics = deque()
        while main < COMMITS:
            tip, changed = main, {}
            for _ in range(3):
                paths = self.dice.choices(self.paths, self.weights, k=2)
                files = {path: self.text(lines=20) for path in paths}
                tip = yield from self.commit(files, [tip])
                changed |= files
            topics.append((tip, changed))
            if len(topics) > OPEN_TOPICS:
                tip, changed = topics.popleft()
                main = yield from self.commit(changed, [main, tip])

    def text(self, lines):
        return "".join(" ".join(self.dice.choices(self.words, k=10)) + "\n" for _ in range(lines))

    def commit(self, files, parents):
        mark = next(self.marks)
        number = self.dice.randrange(PEOPLE)
        person = f"Person {number} <{number}@example.com>"
        message = (
            f"{self.text(1)}\n{self.text(self.dice.randint(1, 12))}\nSigned-off-by: {person}\n"
        )
        if mark in self.by_agents:
            message += BY_CLAUDE
        date = self.start + mark * YEARS * 365 * 86400 // COMMITS
        yield f"commit refs/heads/main\nmark :{mark}\ncommitter {person} {date} +0000\n"
        yield f"data {len(message)}\n{message}"
        yield from (
            f"{word} :{each}\n" for word, each in zip(("from", "merge"), parents, strict=False)
        )
        for path, text in files.items():
            yield f"M 100644 inline {path}\ndata {len(text)}\n{text}"
        return mark


def old_project(folder):
    project = Project.init(folder)
    importer = ["git", "fast-import", "--quiet"]
    with subprocess.Popen(importer, cwd=folder, stdin=subprocess.PIPE, text=True) as git:
        git.stdin.writelines(History())
    assert git.returncode == 0
    project.git("reset", "--hard")
    project.furnish({}, int(time.time()) - 86400)
    project.git("repack", "-adfq")
    return project


def just_after_adoption(project):
    project.gitaudit("init")
    assert len(project.json("report", "--all")["other_agents"]) >= AGENT_COMMITS - OPEN_TOPICS
    commands = {
        "report --all": Command(("gitaudit", "report", "--all"), project.path),
        "git log --format=%B": Command(("git", "log", "--format=%B"), project.path),
        "verify": Command(VERIFY, project.path),
        "the first push": push(project, None),
        "git rev-list --parents": Command(("git", "rev-list", "--parents", "HEAD"), project.path),
    }
    times = compare(f"{COMMITS:,} commits, just after adoption", commands, rounds=5)
    report, log, verify, first_push, walk = times.values()
    verdict("report --all against git log", report.seconds / log.seconds, at_most=3)
    verdict("its memory", report.peak_mb, at_most=250, unit=" MB")
    verdict("verify against git rev-list", verify.seconds / walk.seconds, at_most=2)
    verdict("the first push against git rev-list", first_push.seconds / walk.seconds, at_most=2)


def main():
    with scratch_home() as home:
        project = old_project(home / "old")
        just_after_adoption(project)
        time_everything(f"{COMMITS:,} commits, a quarter of them merges", project, rounds=1)


if __name__ == "__main__":
    main()
