import pytest

from gitaudit.git.refs import Head, delete_ref, read_head, read_reflog, update_ref
from gitaudit.git.repo import GitError

TOPIC = "refs/heads/topic"


def test_a_ref_moves_only_from_where_it_is_expected(clone):
    first, second = clone.commit(), clone.commit()
    repo = clone.open()
    update_ref(repo, TOPIC, first, "", reason="create")
    for wrong in ("", second):
        with pytest.raises(GitError):
            update_ref(repo, TOPIC, second, wrong)
    update_ref(repo, TOPIC, second, first, reason="move")

    moves = [(entry.commit, entry.message) for entry in read_reflog(repo, TOPIC)]
    assert moves == [(second, "gitaudit: move"), (first, "gitaudit: create")]
    delete_ref(repo, TOPIC)
    assert read_reflog(repo, TOPIC) == []


def test_head_is_read_unborn_attached_and_detached(clone):
    repo = clone.open()
    assert read_head(repo) == Head(None, None)
    commit = clone.commit()
    assert read_head(repo) == Head(commit, "refs/heads/main")
    clone.git("switch", "-q", "--detach")
    assert read_head(repo) == Head(commit, "HEAD")
