import pytest

from gitaudit.git.default_branch import default_branch
from gitaudit.history.window import find_tips
from tests.support.repos import Clone


def assert_default(clone, name):
    """The gate and the reports agree on it."""
    repo = clone.open()
    assert default_branch(repo).name == name
    assert next(iter(find_tips(repo).named)) == name


@pytest.mark.parametrize("name", ["main", "master", "trunk", "live"])
def test_a_branch_that_sorts_first_does_not_become_the_default(tmp_path, name):
    clone = Clone.init(tmp_path / "work")
    clone.git("checkout", "-qb", name)
    clone.commit()
    clone.git("branch", "feature")
    assert_default(clone, name)


def test_a_usual_name_wins_over_the_current_branch(clone):
    clone.commit()
    clone.git("branch", "-m", "trunk")
    clone.git("checkout", "-qb", "feature")
    assert_default(clone, "trunk")


@pytest.mark.parametrize("remote", ["origin", "upstream"])
def test_a_clone_follows_its_remote(clone, tmp_path, remote):
    clone.commit()
    clone.git("branch", "-m", "release/live")
    copy = clone.clone_to(tmp_path / "copy", "--origin", remote)
    copy.git("checkout", "-qb", "feature")
    assert_default(copy, "release/live")


def test_a_host_follows_its_head(clone, host):
    clone.commit()
    clone.git("push", "-q", str(host.path), "main", "main:work")
    host.git("symbolic-ref", "HEAD", "refs/heads/work")
    assert_default(host, "work")
