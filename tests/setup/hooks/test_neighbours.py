"""A hook in the user's `core.hooksPath` sees git as it would without gitaudit."""

import pytest

from gitaudit.setup.hooks.install import install_hooks
from tests.support.hooked import LOG, assert_guards_the_log, commit_through_hooks, write_script
from tests.support.repos import Clone


@pytest.fixture
def clone(tmp_path):
    clone = Clone.init(tmp_path / "a [work] tree")
    clone.commit({"log.md": LOG})
    clone.git("config", "core.hooksPath", "first")
    install_hooks(clone.open())
    clone.git("config", "core.hooksPath", "mine")  # as husky may, at any time
    return clone


@pytest.mark.parametrize("hook", ["pre-commit", "commit-msg"])
@pytest.mark.parametrize("query", ["rev-parse --git-path hooks", "config core.hooksPath"])
def test_it_finds_its_neighbour(clone, tmp_path, hook, query):
    write_script(
        clone.path / "mine" / hook, f'next=$(git {query})/scan; [ ! -x "$next" ] || "$next"'
    )
    write_script(clone.path / "mine/scan", "test ! -e password")
    commit_through_hooks(clone, {"harmless": ""})
    assert_guards_the_log(clone)
    clone.git("worktree", "add", tmp_path / "linked")
    for tree in (clone, Clone(tmp_path / "linked")):
        commit_through_hooks(tree, {"password": ""}, code=1)


def test_another_repository_keeps_its_own_hooks_and_a_reinstall_works(clone, tmp_path):
    other = Clone.init(tmp_path / "other")
    ask = f"git -C {other.path} rev-parse --git-path hooks > seen"
    write_script(clone.path / "mine/post-commit", f"{ask}; gitaudit install-hooks > said")
    commit_through_hooks(clone, {})
    assert clone.read("seen") == ".git/hooks\n"
    assert "Already installed" in clone.read("said")
