import os

import pytest

from gitaudit.git.diff import tree_entries
from gitaudit.git.snapshot import restore_paths, snapshot, take_snapshot
from gitaudit.util.errors import GitauditError
from tests.support.repos import Clone


def test_nested_repositories_and_formerly_ignored_files_are_named_and_left_out(clone):
    base = clone.commit({"kept": "old"})
    clone.write({"kept": "new", "secrets/key": "private"})
    Clone.init(clone.path / "empty")
    Clone.init(clone.path / "nested").commit({"file": "text"})
    repo = clone.open()

    taken = take_snapshot(repo, base, ignored={"secrets"})

    assert (taken.unstorable, taken.exposed) == (["empty", "nested"], ["secrets/key"])
    assert (
        [change.path for change in taken.changes] == [*tree_entries(repo, taken.tree)] == ["kept"]
    )
    assert [*tree_entries(repo, snapshot(repo))] == ["kept", "secrets/key"]
    assert clone.git("diff", "--cached") == ""


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every file")
def test_an_unreadable_file_is_named(clone):
    base = clone.commit()
    clone.write({"locked": "text"})
    (clone.path / "locked").chmod(0)
    assert take_snapshot(clone.open(), base).unstorable == ["locked"]
    with pytest.raises(GitauditError, match="git cannot read locked"):
        snapshot(clone.open())


def test_going_back_restores_the_chosen_paths_and_spares_ignored_files(clone):
    clone.commit({".gitignore": "local\n", "other": "old"})
    clone.write({"local": "mine"})
    repo = clone.open()
    before = snapshot(repo)
    clone.write({".gitignore": "", "added": "text", "other": "new"})

    restore_paths(repo, before, lambda path: path != "other")

    assert clone.git("status", "--porcelain") == "M other"
    assert clone.read("local") == "mine"
