"""Git's command lines are written in gitaudit/git/ and nowhere else."""

import ast
from pathlib import Path

import pytest

from tests.support.repos import run

PACKAGE = Path(__file__).parents[1] / "gitaudit"
RUNNERS = {"run", "text", "attempt", "paths", "answer", "spawn"}


@pytest.fixture
def git_commands():
    return {"-c", *run("git", "--list-cmds=builtins").stdout.split()}


def starts_git(node, git_commands):
    match node:
        case ast.Name(id="streaming") | ast.alias(name="streaming"):
            return True
        case ast.Attribute(attr="streaming"):
            return True
        case ast.Attribute(value=owner, attr=name) if name in RUNNERS:
            return ast.unparse(owner).lower().endswith("repo")
        # A repository under another name gives itself away by its arguments.
        case ast.Call(func=ast.Attribute(attr=name), args=[ast.Constant(value=first), _, *_]):
            return name in RUNNERS and first in git_commands
        case ast.List(elts=[ast.Constant(value="git"), ast.Constant(value=command), *_]):
            return command in git_commands
    return False


def lines_that_start_git(source, git_commands):
    nodes = ast.walk(ast.parse(source))
    return sorted({node.lineno for node in nodes if starts_git(node, git_commands)})


def test_only_the_git_package_runs_git(git_commands):
    files = [file for file in PACKAGE.rglob("*.py") if file.parent != PACKAGE / "git"]
    assert files
    offenders = [
        f"{file.relative_to(PACKAGE)}:{line}"
        for file in files
        for line in lines_that_start_git(file.read_text(), git_commands)
    ]
    assert offenders == [], "Give each of these a function in gitaudit/git/."


@pytest.mark.parametrize(
    "source",
    [
        "repo.run(*command)",
        "self._repo.text('write-tree')",
        "partial(context.repo.attempt, 'gc')",
        "checkout.answer('config', '--get', key)",
        "from gitaudit.git.stream import streaming",
        "subprocess.run(['git', 'status'])",
    ],
)
def test_each_way_to_run_git_is_noticed(git_commands, source):
    assert lines_that_start_git(source, git_commands) == [1]
