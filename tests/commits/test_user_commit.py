import pytest

from gitaudit.commits.create import Refused
from gitaudit.commits.user_commit import commit_as_user
from gitaudit.util.errors import GitauditError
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
    head = clone.commit()
    clone.write({f".git/{marker}": ""})
    with pytest.raises(GitauditError, match=cause):
        commit_as_user(clone.open(), {"a": b""}, "Add a\n")
    assert clone.head == head


def test_an_enrolled_user_gets_the_rules_own_hint(clone):
    clone.commit({"log.md": "one\n"})
    with pytest.raises(Refused) as refusal:
        commit_as_user(clone.open(), {"log.md": b"two\n"}, "Change\n")
    assert "gitaudit log add" in refusal.value.hint


def test_only_a_file_that_was_committed_with_crlf_keeps_it(clone):
    clone.commit({"dos": "1\r\n", "unix": "1\n"})
    clone.git("config", "core.autocrlf", "true")
    commit_as_user(clone.open(), {"dos": b"2\r\n", "unix": b"2\r\n"}, "Change\n")
    repo = clone.open()
    assert (repo.objects.blob("HEAD:dos"), repo.objects.blob("HEAD:unix")) == (b"2\r\n", b"2\n")


def test_nothing_is_written_through_a_link(clone, home):
    (clone.path / "file").symlink_to(home / "outside")
    (clone.path / "folder").symlink_to(home)
    clone.commit()
    with pytest.raises(GitauditError, match="below a symbolic link"):
        commit_as_user(clone.open(), {"folder/outside": b"1"}, "Change\n")
    commit_as_user(clone.open(), {"file": b"1", "new/deep/file": b"2"}, "Change\n")
    assert not (home / "outside").exists()
    assert clone.git("ls-tree", "HEAD", "file").startswith("100644")
