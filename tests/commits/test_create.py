import pytest

from gitaudit.commits.create import Refused, create_commit, land_commit
from gitaudit.git.repo import GitError
from tests.support.keys import adopt


def empty_commit(clone):
    repo = clone.open()
    return create_commit(repo, repo.objects.commit("HEAD").tree, clone.head, "Nothing\n", None)


def test_a_commit_moves_no_ref_until_it_lands(clone):
    head = clone.commit()
    commit = empty_commit(clone)
    assert clone.head == head
    land_commit(clone.open(), commit)
    assert clone.head == commit
    assert clone.git("reflog", "-1", "--format=%gs") == "gitaudit: Nothing"


def test_a_commit_that_was_made_meanwhile_is_not_overwritten(clone):
    clone.commit()
    commit = empty_commit(clone)
    meanwhile = clone.commit({"other": ""})
    with pytest.raises(GitError):
        land_commit(clone.open(), commit)
    assert clone.head == meanwhile


def test_the_gate_judges_it(clone):
    adopt(clone)
    with pytest.raises(Refused, match="signature"):
        empty_commit(clone)
