"""Mutation tests for the gate, ledger and trust packages. The checkout is never changed.

python -m tests.long.mutants --minutes 60 > first.txt
python -m tests.long.mutants --again first.txt      # only those that were not killed

A copy gets every mutant at once, each behind a switch, and a virtual environment of its own, so
that hooks meet the mutant too. One run of each test shows which mutants would change a value in it;
only those tests are tried. Mutants come in a seeded order, so a short run is a fair sample.
Strings, and constants outside functions, are left alone.
"""

import argparse
import ast
import json
import os
import random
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
from copy import deepcopy
from importlib import import_module
from pathlib import Path

from _pytest.runner import runtestprotocol

ROOT = Path(__file__).parents[2]
PACKAGES = ("gate", "ledger", "trust")
TESTS = [
    f"tests/{name}" for name in (*PACKAGES, "install/test_key.py", "install/test_fast_path.py")
]
SCRIPTS = {"gitaudit": "gitaudit.cli.main", "gitaudit-hook": "gitaudit.cli.hook"}
PRELOADED = ("pysequoia", "gnupg", "platformdirs", "cryptography.hazmat.primitives.asymmetric.rsa")
MAX_MEMORY = 4 << 30
OPERATORS = [(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Add, ast.Sub), (ast.BitOr, ast.BitAnd)]
NAMES = [("min", "max"), ("any", "all"), ("partition", "rpartition"), ("fullmatch", "match")]
SWAPS = {a: b for pair in OPERATORS + NAMES for a, b in (pair, pair[::-1])}
SWITCH = """
import builtins, os
active, trace, seen = int(os.getenv("MUTANT", -1)), os.getenv("MUTANT_TRACE"), set()

def on(number):
    if trace and number not in seen:
        seen.add(number)
        with open(trace, "a") as file:
            file.write(f"{number} ")
    return number == active

def forced(number, value, to):
    return to if bool(value) != to and on(number) else value

builtins._mutant_on, builtins._mutant_forced = on, forced
"""


class Mutator(ast.NodeTransformer):
    """Rewrites one module, and adds a line to `mutants` for each switch that it puts in."""

    def __init__(self, path, mutants):
        self.path, self.mutants, self.function = path, mutants, None

    def visit(self, node):
        if isinstance(node, ast.JoinedStr | ast.Raise | ast.arguments | ast.Assert):
            return node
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
        force = getattr(node, "force", (True, False) if isinstance(node, ast.Compare) else ())
        place, node = f"{self.path}:{node.lineno}:{node.col_offset}", self.generic_visit(node)
        if other:
            switch = self.switch("_mutant_on", place, text, ast.unparse(other))
            is_statement = isinstance(node, ast.stmt)
            node = (
                ast.If(switch, [other], [node]) if is_statement else ast.IfExp(switch, other, node)
            )
        for value in force:
            node = self.switch("_mutant_forced", place, text, value, node, ast.Constant(value))
        return node

    def switch(self, function, place, before, after, *arguments):
        self.mutants.append(f"{place} {self.function}: {before[:90]} => {str(after)[:90]}")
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
    mutants = []
    for package in PACKAGES:
        for file in sorted((copy / "gitaudit" / package).rglob("*.py")):
            mutator = Mutator(file.relative_to(copy / "gitaudit"), mutants)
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


def passes(test, seconds, mutant=-1, trace=""):
    """Run one test in a fork. A hang is a failure, and its fixtures still clean up."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        switch = sys.modules["mutant_switch"]
        switch.active, switch.trace = mutant, trace
        os.environ.update(MUTANT=str(mutant), MUTANT_TRACE=trace)
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        signal.signal(signal.SIGALRM, lambda *_: sys.exit("hung"))
        signal.setitimer(signal.ITIMER_REAL, seconds)
        test.config.option.tbstyle = "native"
        os._exit(any(report.failed for report in runtestprotocol(test, log=False)))
    finally:
        os._exit(1)


def survey(tests):
    """How long each test takes, and the tests in which each mutant would change something."""
    seconds, reaching, trace = {}, defaultdict(list), Path("trace").absolute()
    for test in tests:
        trace.write_text("")
        start = time.monotonic()
        if not passes(test, 300, trace=str(trace)):
            sys.exit(f"{test.nodeid} fails with no mutant")
        seconds[test] = time.monotonic() - start
        for number in set(trace.read_text().split()):
            reaching[int(number)].append(test)
    return seconds, reaching


def pytest_runtestloop(session):
    """In the copy, this module is a pytest plugin that runs the mutants in place of the tests."""
    options = argparse.Namespace(**json.loads(Path("options.json").read_text()))
    mutants = json.loads(Path("mutants.json").read_text())
    for module in PRELOADED:
        import_module(module)
    seconds, reaching = survey(session.items)
    order = random.Random(options.seed).sample(range(len(mutants)), len(mutants))
    if options.again is not None:
        order = [number for number in order if mutants[number] in options.again]
    deadline, kills, tally = time.monotonic() + 60 * options.minutes, Counter(), Counter()
    for number in order:
        file, function = mutants[number].split(":")[0], mutants[number].split()[1]
        waiting, spent = reaching[number], 0
        waiting.sort(key=lambda test: seconds[test] / (1 + 5 * kills[file, function, test]))
        outcome = "untried" if time.monotonic() > deadline else "survived"
        for test in waiting if outcome == "survived" else ():
            if spent > options.seconds_each:
                outcome = "undecided"
                break
            spent += seconds[test]
            if not passes(test, 3 + 5 * seconds[test], number):
                kills[file, function, test] += 1
                outcome = "killed"
                break
        tally[file.partition("/")[0], outcome] += 1
        print(f"{outcome}\t{len(waiting)} tests\t{mutants[number]}", flush=True)
    for (package, outcome), count in sorted(tally.items()):
        print(f"{package}: {count} {outcome}")
    return True


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tests", nargs="*", default=TESTS)
    parser.add_argument("--minutes", type=float, default=600, help="try no more mutants after this")
    parser.add_argument("--seconds-each", type=float, default=600, help="then call it undecided")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--again", type=Path, help="the output of a run on the same source")
    options = parser.parse_args()
    if options.again:
        rows = [line.split("\t") for line in options.again.read_text().splitlines()]
        options.again = [row[-1] for row in rows if row[0] != "killed"]
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        pytest = [make_copy(copy), "-m", "pytest", "-qq", "-p", "tests.long.mutants"]
        (copy / "options.json").write_text(json.dumps(vars(options)))
        command = [*pytest, f"--basetemp={scratch}/tmp", "--capture=no", *options.tests]
        return subprocess.run(command, cwd=copy, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
