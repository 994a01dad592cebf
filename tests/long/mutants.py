"""Mutation tests for the gate, log and signing packages. The checkout is never changed.

python -m tests.long.mutants                # every mutant
python -m tests.long.mutants --again        # only new mutants, and those not yet killed

A copy gets every mutant at once, each behind a switch, and a virtual environment of its own, so
that hooks meet the mutant too. One run of each test shows which mutants would change a value in it;
only those tests are tried. Each mutant first meets its likeliest killers alone. Those that live
meet the other tests in groups, halved on a failure: a kill is always one mutant's own, while a
survivor may have been hidden by another. Ctrl-C keeps the progress, and calls the rest undecided.
Strings, and constants outside functions, are left alone.
"""

import argparse
import ast
import gc
import hashlib
import inspect
import json
import os
import pkgutil
import re
import resource
import shutil
import signal
import site
import subprocess
import sys
import tempfile
import time
import venv
from collections import Counter, defaultdict
from contextlib import suppress
from copy import deepcopy
from importlib import import_module
from pathlib import Path

from _pytest.runner import runtestprotocol

ROOT = Path(__file__).parents[2]
PACKAGES = ("gate", "log", "signing")
OTHER_TESTS = (
    "setup/keys/test_changes.py",
    "setup/hooks/test_fast_path.py",
    "config/test_watch_list.py",
)
TESTS = [f"tests/{name}" for name in (*PACKAGES, *OTHER_TESTS)]
SCRIPTS = {"gitaudit": "gitaudit.cli.main", "gitaudit-hook": "gitaudit.cli.hook"}
PRELOADED = ("pysequoia", "gnupg", "platformdirs", "cryptography.hazmat.primitives.asymmetric.rsa")
MAX_MEMORY = 4 << 30
TRACE = Path("trace").absolute()
PASSED, FAILED, OUT_OF_TIME = 0, 1, 2
OPERATORS = [(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Add, ast.Sub), (ast.BitOr, ast.BitAnd)]
NAMES = [("min", "max"), ("any", "all"), ("partition", "rpartition"), ("fullmatch", "match")]
SWAPS = {a: b for pair in OPERATORS + NAMES for a, b in (pair, pair[::-1])}
SWITCH = """
import builtins, os
active = set(map(int, os.getenv("MUTANTS", "").split()))
trace, seen = os.getenv("MUTANT_TRACE"), set()

def on(number):
    if trace and number not in seen and (number in active or not active):
        seen.add(number)
        with open(trace, "a") as file:
            file.write(f"{number} ")
    return number in active

def forced(number, value, to):
    return to if bool(value) != to and on(number) else value

builtins._mutant_on, builtins._mutant_forced = on, forced
"""


class Mutator(ast.NodeTransformer):
    """Rewrites one module, and records in `mutants` the name and line of each switch it puts in."""

    def __init__(self, path, mutants):
        self.path, self.mutants, self.function = path, mutants, None
        self.statement = ""

    def visit(self, node):
        if isinstance(node, ast.JoinedStr | ast.Raise | ast.arguments | ast.Assert):
            return node
        if isinstance(node, ast.AnnAssign) and self.function:
            node.annotation = ast.Constant(None)  # never evaluated, so no test could tell
        if isinstance(node, ast.FunctionDef):
            outer, self.function = self.function, node.name
            node.body = [self.visit(statement) for statement in node.body]
            self.function = outer
            return node
        if not self.function or not isinstance(node, ast.expr | ast.stmt | ast.comprehension):
            return self.generic_visit(node)
        for condition, values in conditions(node):
            condition.force = values
        if not hasattr(node, "lineno"):
            return self.generic_visit(node)
        text, other = ast.unparse(node).partition("\n")[0], changed(node)
        if isinstance(node, ast.stmt):
            self.statement = text
        if isinstance(node, ast.Constant):
            text += f" in {self.statement}"
        force = getattr(node, "force", (True, False) if isinstance(node, ast.Compare) else ())
        line, node = node.lineno, self.generic_visit(node)
        if other:
            switch = self.switch("_mutant_on", line, text, ast.unparse(other))
            is_statement = isinstance(node, ast.stmt)
            node = (
                ast.If(switch, [other], [node]) if is_statement else ast.IfExp(switch, other, node)
            )
        for value in force:
            node = self.switch("_mutant_forced", line, text, value, node, ast.Constant(value))
        return node

    def switch(self, function, line, before, after, *arguments):
        name = f"{self.path} {self.function}: {before[:110]} => {str(after)[:90]}"
        while name in self.mutants:
            name += "'"
        self.mutants[name] = line
        return ast.Call(ast.Name(function), [ast.Constant(len(self.mutants) - 1), *arguments], [])


def conditions(node):
    """Each condition in a node, and the values to force on it."""
    match node:
        case ast.If(test=test) | ast.IfExp(test=test):
            return [(test, (True, False))]
        case ast.comprehension(ifs=tests):
            return [(test, (True, False)) for test in tests]
        case ast.BoolOp(op=op, values=values):
            operands = [value for value in values if not isinstance(value, ast.Constant)]
            return [(operand, (isinstance(op, ast.And),)) for operand in operands]
    return []


def changed(original):
    """A wrong version of the node, if there is one to make."""
    match node := deepcopy(original):
        case ast.Constant(value=bool(value)):
            node.value = not value
        case ast.Constant(value=int(value)):
            node.value = value + 1
        case ast.Compare(ops=[op]) if type(op) in SWAPS:
            node.ops = [SWAPS[type(op)]()]
        case ast.BinOp(op=op) if type(op) in SWAPS:
            node.op = SWAPS[type(op)]()
        case ast.Call(func=ast.Name(id=name)) if name in SWAPS:
            node.func.id = SWAPS[name]
        case ast.Call(func=ast.Attribute(attr=name)) if name in SWAPS:
            node.func.attr = SWAPS[name]
        case ast.Call(func=ast.Name(id="fold" | "normalise" | "mask_secrets"), args=[argument]):
            return argument
        case ast.Expr(value=ast.Call() | ast.Yield() | ast.YieldFrom()):
            return ast.Pass()
        case ast.AugAssign() | ast.Break() | ast.Continue():
            return ast.Pass()
        case _:
            return None
    return node


def make_copy(copy):
    """Returns the Python that imports the mutated copy."""
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    mutants = {}
    source = copy / "gitaudit"
    files = [file for package in PACKAGES for file in sorted((source / package).rglob("*.py"))]
    for file in [*files, source / "config/watch_list.py"]:
        mutator = Mutator(file.relative_to(source), mutants)
        file.write_text(ast.unparse(mutator.visit(ast.parse(file.read_text()))))
    (copy / "mutants.json").write_text(json.dumps(mutants))
    (copy / "mutant_switch.py").write_text(SWITCH)
    venv.create(copy / ".venv", symlinks=True)
    [packages] = copy.glob(".venv/lib/*/site-packages")
    paths = [str(copy), *site.getsitepackages(), "import mutant_switch"]
    (packages / "copy.pth").write_text("\n".join(paths))
    python = copy / ".venv/bin/python"
    for name, module in SCRIPTS.items():
        script = python.with_name(name)
        script.write_text(f"#!{python}\nimport sys, {module}\nsys.exit({module}.main())\n")
        script.chmod(0o755)
    return python


def run(test, seconds, mutants=()):
    """Run one test in a fork. Its fixtures clean up even if it runs out of time."""
    TRACE.write_text("")
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return status if status in (PASSED, OUT_OF_TIME) else FAILED
    late = []

    def give_up(*_):
        late.append(True)
        sys.exit("out of time")

    try:
        switch = sys.modules["mutant_switch"]
        switch.active, switch.trace = set(mutants), TRACE
        os.environ.update(MUTANTS=" ".join(map(str, mutants)), MUTANT_TRACE=str(TRACE))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, seconds, 5)
        test.config.option.tbstyle = "native"
        failed = any(report.failed for report in runtestprotocol(test, log=False))
        os._exit(OUT_OF_TIME if late else FAILED if failed else PASSED)
    finally:
        os._exit(OUT_OF_TIME if late else FAILED)


def time_without_mutant(test):
    start = time.monotonic()
    if run(test, 600) != PASSED:
        sys.exit(f"{test.nodeid} fails with no mutant")
    return time.monotonic() - start


def reached():
    """The mutants that changed something in the last run, or would have if none was active."""
    return set(map(int, TRACE.read_text().split()))


def passes(test, seconds, mutants):
    """A hang is a failure, but a busy machine is not: a time-out is checked by a fresh timing."""
    status = run(test, 1 + 4 * seconds, mutants)
    if status == OUT_OF_TIME and len(mutants) == 1:
        status = run(test, 3 + 10 * time_without_mutant(test), mutants)
    return status == PASSED


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def survey(tests, names, known):
    """Update what is known of each test: its time, and the mutants that change something in it."""
    source = digest("".join(names))
    for test in tests:
        code = digest(inspect.getsource(test.function))
        if known.get(test.nodeid, {}).get("code") != code:
            known[test.nodeid] = {"code": code, "source": None, "spares": []}
        if known[test.nodeid]["source"] != source:
            seconds = time_without_mutant(test)
            known[test.nodeid].update(source=source, seconds=seconds, reaches=sorted(reached()))


def function_of(name):
    return name.partition(":")[0]


class Trial:
    """Tries mutants, and keeps in a file whatever makes the next run shorter."""

    def __init__(self, tests, names, file):
        self.tests, self.names, self.file = {test.nodeid: test for test in tests}, names, file
        memory = json.loads(file.read_text()) if file.exists() else {}
        self.known, self.killers = memory.get("tests", {}), memory.get("killers", {})
        self.killed, self.reaching = set(), defaultdict(list)

    def save(self):
        self.file.write_text(json.dumps({"tests": self.known, "killers": self.killers}))

    def prepare(self, chosen, again):
        survey(self.tests.values(), self.names, self.known)
        self.save()
        for test in self.tests:
            if not again:
                self.known[test]["spares"] = list(set(self.known[test]["spares"]) - set(chosen))
            for number in self.known[test]["reaches"]:
                self.reaching[number].append(test)
                if again and self.killers.get(self.names[number]) == test:
                    self.killed.add(number)

    def is_due(self, number, test):
        return number not in self.killed and self.names[number] not in self.known[test]["spares"]

    def try_alone(self, number, count):
        """Its last killer, then quick tests that have killed in the same function."""
        name = self.names[number]
        nearby = Counter(
            test for other, test in self.killers.items() if function_of(other) == function_of(name)
        )
        cost = {t: self.known[t]["seconds"] / (1 + 3 * nearby[t]) for t in self.reaching[number]}
        likeliest = sorted(cost, key=lambda test: (test != self.killers.get(name), cost[test]))
        met = sum(not self.is_due(number, test) for test in likeliest)
        for test in likeliest[:count] if met < count else ():
            if self.is_due(number, test):
                self.try_together([number], test)

    def try_in_groups(self, numbers):
        for test in sorted(self.tests, key=lambda test: self.known[test]["seconds"]):
            due = [n for n in self.known[test]["reaches"] if n in numbers and self.is_due(n, test)]
            while due:
                # Two mutants of one function often undo each other.
                group = {function_of(self.names[number]): number for number in due}
                self.try_together(list(group.values()), test)
                due = [number for number in due if self.is_due(number, test)]
            self.save()

    def try_together(self, group, test):
        known = self.known[test]
        if passes(self.tests[test], known["seconds"], group):
            for number in reached() & set(group) or group:
                known["spares"].append(self.names[number])
                if self.killers.get(self.names[number]) == test:
                    del self.killers[self.names[number]]
        elif len(group) == 1:
            self.killed.add(group[0])
            self.killers[self.names[group[0]]] = test
        else:
            self.try_together(group[: len(group) // 2], test)
            self.try_together(group[len(group) // 2 :], test)

    def outcome(self, number):
        if number in self.killed:
            return "killed"
        untried = any(self.is_due(number, test) for test in self.reaching[number])
        return "undecided" if untried else "survived"


def preload():
    """What is imported before the fork need not be imported for every test."""
    for module in PRELOADED:
        import_module(module)
    for package in (*PACKAGES, "git", "cli"):
        for module in pkgutil.iter_modules([f"gitaudit/{package}"], f"gitaudit.{package}."):
            import_module(module.name)
    gc.freeze()


def pytest_runtestloop(session):
    """In the copy, this module is a pytest plugin that runs the mutants in place of the tests."""
    options = argparse.Namespace(**json.loads(Path("options.json").read_text()))
    lines = json.loads(Path("mutants.json").read_text())
    preload()
    trial, tally = Trial(session.items, list(lines), Path(options.memory)), Counter()
    chosen = {number: name for number, name in enumerate(lines) if re.search(options.only, name)}
    try:
        trial.prepare(chosen.values(), options.again)
        with suppress(KeyboardInterrupt):
            for number in chosen:
                trial.try_alone(number, options.alone)
                if number % 100 == 0:
                    trial.save()
            trial.try_in_groups(chosen)
    finally:
        trial.save()
    for number, name in chosen.items():
        outcome = trial.outcome(number)
        tally[name.partition("/")[0], outcome] += 1
        print(f"{outcome}\t{len(trial.reaching[number])} tests\tline {lines[name]}\t{name}")
    for (package, outcome), count in sorted(tally.items()):
        print(f"{package}: {count} {outcome}")
    return True


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tests", nargs="*", default=TESTS)
    parser.add_argument("--again", action="store_true", help="repeat no trial of an earlier run")
    parser.add_argument("--alone", type=int, default=10, help="tests that each mutant meets alone")
    parser.add_argument("--only", default="", help="a pattern for the names of mutants to try")
    parser.add_argument("--memory", type=os.path.abspath, default=str(ROOT / ".venv/mutants.json"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        pytest = [make_copy(copy), "-m", "pytest", "-qq", "-p", "tests.long.mutants"]
        (copy / "options.json").write_text(json.dumps(vars(options)))
        command = [*pytest, f"--basetemp={scratch}/tmp", "--capture=no", *options.tests]
        signal.signal(signal.SIGINT, lambda *_: None)  # wait for the results so far
        env = {**os.environ, "TMPDIR": scratch}  # for the logs of mutants that crash
        return subprocess.run(command, cwd=copy, env=env, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
