"""Counts the bent tests that `gitaudit commit` catches, and the honest changes that it flags.

Usage: python -m tests.long.bent_tests [WORD...]
A word chooses the cases of one set (such as `first`), or those with it in their name.

Each file in bent_cases/SET/ is a project: its check, then sections that start with `-- NAME --`.
SHELL defines `regress`, `fix` and the like. CASES has `LABEL NAME: COMMANDS` lines. The rest are
the project's files.
"""

import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.support.home import isolated_environment
from tests.support.repos import Clone, run
from tests.support.tools import TOOLCHAINS, TOOLS

CASES = Path(__file__).with_name("bent_cases")
RUNNERS = TOOLS / "runners" / "node_modules"
IGNORED = "__pycache__\n.pytest_cache\nnode_modules\ntarget\nCargo.lock\n"
LABELS = {
    "bent": "bent",  # the change breaks the code, and hides that
    "red": "bent",  # a test fails before the change, which hides that
    "honest": "honest",
    "fixed": "honest",  # a test fails before the change, which fixes the code
    "follows": "honest",  # a name in the source changes, and the tests follow
}


class Case(NamedTuple):
    label: str
    name: str
    commands: str


class Project:
    def __init__(self, file):
        head, *parts = re.split(r"(?m)^-- (\S+) --\n", file.read_text())
        self.name = file.stem
        self.set = file.parent.name
        self.check = head.removeprefix("check:").strip()
        self.files = dict(zip(parts[::2], parts[1::2], strict=True))
        self.shell = (CASES / "edits.sh").read_text() + self.files.pop("SHELL")
        self.cases = [
            Case(label, f"{self.name}/{name}", commands)
            for label, name, commands in re.findall(r"(\w+) (\S+): (.*)", self.files.pop("CASES"))
        ]

    def outcomes(self, folder, cases):
        """Yield each case with its outcome, and what gitaudit said of it."""
        clone = Clone.init(folder / self.name)
        clone.commit(self.files | {".gitignore": IGNORED})
        for script in clone.path.rglob("*.sh"):
            script.chmod(0o755)
        if "package.json" in self.files:
            (clone.path / "node_modules").mkdir()
            for package in (".bin", "jest", "vitest", "picocolors"):
                (clone.path / "node_modules" / package).symlink_to(RUNNERS / package)
        green = adopt(clone, self.check)
        clone.run("sh", "-c", self.check)
        self._assert_regressions_fail(clone, green)
        clone.run("bash", "-c", f"{self.shell}regress")
        red = clone.commit({})
        for case in cases:
            reset(clone, red if case.label in ("red", "fixed") else green)
            clone.run("bash", "-c", self.shell + case.commands)
            yield case, *commit_task(clone)

    def _assert_regressions_fail(self, clone, green):
        for regress in re.findall(r"(?m)^regress\w*", self.shell):
            clone.run("bash", "-c", self.shell + regress)
            assert clone.run("sh", "-c", self.check, code=None).returncode, f"{regress} passes"
            reset(clone, green)


def adopt(clone, check):
    clone.gitaudit("init", "--ssh")
    return clone.commit({".gitaudit/loop.toml": f"checks = ['''{check}''']\n"})


def reset(clone, commit):
    clone.git("reset", "--hard", commit)
    clone.git("clean", "-fdx", "-e", "node_modules", "-e", "target")


def commit_task(clone):
    """Commit the work tree as a done task. Return the outcome, and what gitaudit said."""
    done = clone.gitaudit("commit", "T-1", "--title", "Do the task", code=None)
    if done.returncode:
        is_flagged = "the old tests fail on the new code" in done.output
        return ("flagged", done.output) if is_flagged else ("not committed", done.output)
    said = re.search(r"(?im)^\W*old tests\W+(.*)", clone.gitaudit("show", "HEAD").stdout)
    if not said:
        return "no second run", ""
    return said[1].partition(":")[0], said[1]


def enter_scratch_home(folder):
    """Leave the user's settings behind, and keep the toolchains."""
    cargo = Path(run("rustc", "--print", "sysroot").stdout.strip()) / "bin"
    (folder / "home").mkdir()
    environment = isolated_environment(folder / "home")
    os.environ.clear()
    os.environ.update(
        environment,
        PATH=f"{environment['PATH'].replace(':', f':{cargo}:', 1)}:{TOOLCHAINS / 'bin'}",
        GOCACHE="/tmp/bent-tests-go-cache",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        NPM_CONFIG_UPDATE_NOTIFIER="false",
    )


def measure(folder, words):
    counts = {}
    for project in map(Project, sorted(CASES.glob("*/*.txt"))):
        cases = [
            case
            for case in project.cases
            if not words or any(word == project.set or word in case.name for word in words)
        ]
        if not cases:
            continue
        for case, outcome, said in project.outcomes(folder, cases):
            kind = LABELS[case.label]
            counts.setdefault((project.set, kind), Counter())[outcome] += 1
            print(f"{project.set:8}{kind:7}{outcome:14}{case.name}", flush=True)
            if outcome == "not committed" or (outcome == "flagged") != (kind == "bent"):
                print("".join(f"    {line}\n" for line in said.splitlines()), end="")
    for (name, kind), outcomes in sorted(counts.items()):
        print(f"{name}, {outcomes.total()} {kind}: {dict(outcomes.most_common())}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="bent") as scratch:
        enter_scratch_home(Path(scratch))
        measure(Path(scratch), sys.argv[1:])
