"""Real pre-commit, prek and lefthook."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from tests.support.hooked import LOG, assert_guards_the_log, commit_through_hooks
from tests.support.repos import Clone, run

pytestmark = pytest.mark.real

PROJECT = Path(__file__).parents[2]
THEIR_CONFIG = """\
repos:
  - repo: local
    hooks:
      - {id: theirs, name: theirs, entry: "true", language: system, always_run: true}
"""


@pytest.fixture(scope="session")
def managers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("managers")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", "pre-commit", "prek", "lefthook", "uv")
    return folder / "bin"


@pytest.fixture
def clone(clone, managers, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{managers}")
    clone.commit({"log.md": LOG, ".pre-commit-config.yaml": THEIR_CONFIG})
    return clone


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
@pytest.mark.parametrize("ours_first", [True, False])
def test_both_run_whichever_came_first(clone, manager, ours_first):
    installs = [("gitaudit", "install-hooks"), (manager, "install")]
    for command in (installs if ours_first else installs[::-1]) * 2:
        clone.run(*command)
    assert "theirs" in commit_through_hooks(clone, {"a": "1"}).output
    assert_guards_the_log(clone)
    clone.run(manager, "uninstall")
    assert_guards_the_log(clone)


def test_beside_lefthook(clone):
    clone.commit({"lefthook.yml": "pre-commit:\n  commands:\n    a:\n      run: echo theirs\n"})
    clone.run("lefthook", "install")
    clone.gitaudit("install-hooks")
    assert "theirs" in commit_through_hooks(clone, {"a": "1"}).output
    assert_guards_the_log(clone)
    # lefthook writes its hooks again whenever its config has changed.
    clone.append("lefthook.yml", "    b:\n      run: echo more\n")
    os.utime(clone.path / "lefthook.yml", (time.time() + 5,) * 2)
    assert "pre-commit.old" in commit_through_hooks(clone, {"a": "2"}).output
    assert "more" in commit_through_hooks(clone, {"a": "3"}).output
    assert_guards_the_log(clone)


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_as_one_of_their_hooks(clone, tmp_path, manager):
    source = Clone.init(tmp_path / "gitaudit")
    for folder in ("gitaudit", "hooks", "templates"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(PROJECT / folder, source.path / folder, ignore=ignore)
    files = ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml")
    revision = source.commit({name: (PROJECT / name).read_bytes() for name in files})
    config = f"repos: [{{repo: '{source.path}', rev: '{revision}', hooks: [{{id: gitaudit}}]}}]\n"
    clone.commit({".pre-commit-config.yaml": config})
    clone.run(manager, "install")
    assert "Passed" in commit_through_hooks(clone, {"a": "1"}).output
    assert_guards_the_log(clone)
