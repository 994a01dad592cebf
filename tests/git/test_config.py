import subprocess

import pytest

from gitaudit.git import config
from gitaudit.git.repo import Repo


@pytest.fixture
def clone(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "clone"], check=True)
    return Repo.open(tmp_path / "clone")


def test_values_are_added_replaced_and_removed(clone):
    config.add(clone, "demo.key", "a.*")
    config.add(clone, "demo.key", "two\nlines")
    assert config.get_all(clone, "demo.key") == ["a.*", "two\nlines"]
    assert config.get(clone, "demo.key") == "two\nlines"
    assert not config.unset(clone, "demo.key", "ab")
    assert config.unset(clone, "demo.key", "a.*")
    assert ("file:.git/config", "demo.key", "two\nlines") in config.list_all(clone)
    config.set_value(clone, "demo.key", "yes")
    assert config.is_true(clone, "demo.key")
    assert config.unset(clone, "demo.key")
    assert config.get(clone, "demo.key") is None
    assert not config.unset(clone, "demo.key")


def test_local_leaves_out_an_included_file(clone, tmp_path):
    file = str(tmp_path / "included")
    config.set_value(clone, "demo.key", "", file=file)
    config.add(clone, "include.path", file)
    assert config.get(clone, "demo.key") == config.get(clone, "demo.key", file=file) == ""
    assert config.get(clone, "demo.key", local=True) is None
