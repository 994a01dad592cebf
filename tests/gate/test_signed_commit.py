import pytest

from gitaudit.errors import GitauditError
from gitaudit.gate.signed_commit import Refused, commit_as_user
from tests.support.keys import adopt, ssh_key


def test_only_the_named_files_are_committed_and_modes_are_kept(clone):
    clone.write({"run": "1"})
    (clone.path / "run").chmod(0o755)
    adopt(clone, {"old": "1"})
    clone.write({"staged": "1"})
    clone.git("add", "staged")
    made = commit_as_user(clone.open(), {"run": b"2", "old": None, "new/file": b"3"}, "Change\n")
    assert clone.head == made and clone.git("status", "--porcelain") == "A  staged"
    assert clone.git("show", "--format=", "--name-status").split() == [
        *("A", "new/file", "D", "old", "M", "run")
    ]
    assert clone.git("ls-tree", "HEAD", "run").startswith("100755")


def test_line_endings_are_stored_as_git_add_would(clone):
    adopt(clone)
    clone.git("config", "core.autocrlf", "true")
    commit_as_user(clone.open(), {"a": b"1\r\n"}, "Add a\n")
    assert clone.open().objects.blob("HEAD:a") == b"1\n"
    assert clone.git("status", "--porcelain") == ""


def test_a_refusal_changes_nothing_and_never_says_to_amend(clone):
    adopt(clone)
    ssh_key("stranger").configure(clone)
    head = clone.head
    with pytest.raises(Refused) as refusal:
        commit_as_user(clone.open(), {"log.md": b"Doctored\n", "new/file": b""}, "Change\n")
    assert {found.rule for found in refusal.value.violations} == {"signature", "log-append-only"}
    assert "--amend" not in refusal.value.hint
    assert (clone.head, clone.git("status", "--porcelain")) == (head, "")


@pytest.mark.parametrize(("marker", "cause"), [("MERGE_HEAD", "merge"), ("index.lock", "index")])
def test_it_waits_for_git(clone, marker, cause):
    clone.write({f".git/{marker}": ""})
    with pytest.raises(GitauditError, match=cause):
        commit_as_user(clone.open(), {"a": b""}, "Add a\n")
