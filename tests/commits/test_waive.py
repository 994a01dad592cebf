import pytest

from gitaudit.commits import waive as waiving
from gitaudit.commits.waive import waive
from gitaudit.util.errors import GitauditError
from tests.support.keys import UNSIGNED, adopt


@pytest.fixture
def unsigned(clone):
    adopt(clone)
    return [clone.commit(env=UNSIGNED) for _ in range(2)]


def subject(clone):
    return clone.git("log", "-1", "--format=%s")


def test_one_commit_is_waived_without_its_ancestors(clone, unsigned):
    waived, _ = waive(clone.open(), "HEAD", "signature", "Why")
    assert waived == unsigned[1:] and subject(clone) == f"Waive signature for {unsigned[1][:12]}"


def test_a_range_is_waived_up_to_a_limit(clone, unsigned, monkeypatch):
    monkeypatch.setattr(waiving, "MAX_WAIVED", 1)
    with pytest.raises(GitauditError, match="covers up to 1"):
        waive(clone.open(), "HEAD~2..", "signature", "Why")
    monkeypatch.setattr(waiving, "MAX_WAIVED", 2)
    waived, _ = waive(clone.open(), "HEAD~2..", "signature", "Why")
    assert waived == unsigned and subject(clone).endswith(" and 1 more")


@pytest.mark.parametrize(
    ("revision", "rule", "cause"),
    [("HEAD", "history-rewrite", "cannot be waived"), ("HEAD..", "signature", "names no commit")],
)
def test_what_cannot_be_waived(clone, revision, rule, cause):
    clone.commit()
    with pytest.raises(GitauditError, match=cause):
        waive(clone.open(), revision, rule, "Why")


def test_it_waits_for_a_merge(clone, unsigned):
    clone.write({".git/MERGE_HEAD": unsigned[0]})
    with pytest.raises(GitauditError, match="merge is in progress"):
        waive(clone.open(), "HEAD", "signature", "Why")
