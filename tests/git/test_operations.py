import time

import pytest

from gitaudit.git.operations import operation_under_way, quit_operations, require_no_operation
from gitaudit.util.errors import GitauditError


@pytest.mark.parametrize("command", ["merge", "rebase", "rebase --apply", "cherry-pick", "revert"])
def test_an_operation_that_stopped_at_a_conflict_is_named_until_it_is_quit(clone, command):
    clone.commit({"file": "base\n"})
    clone.git("switch", "-qc", "other")
    clone.commit({"file": "other\n"})
    clone.git("switch", "-q", "main")
    clone.commit({"file": "main\n"})
    repo = clone.open()
    require_no_operation(repo)

    clone.git(*command.split(), "other", code=1)
    with pytest.raises(GitauditError, match=f"a {command.split()[0]} is in progress"):
        require_no_operation(repo)
    assert operation_under_way(repo, since=time.time() + 60) is None

    quit_operations(repo)
    assert operation_under_way(repo) is None
    assert "<<<<<<<" in clone.read("file")
