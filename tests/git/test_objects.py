import pytest

from gitaudit.git import objects
from gitaudit.git.objects import read_versions
from gitaudit.git.repo import GitError
from tests.support.repos import Clone


def read_back(clone, texts):
    """What comes back for each text, given as the next version of the one before."""
    ids = [clone.git("hash-object", "-w", "--stdin", input=text) for text in texts]
    found = dict(read_versions(clone.open(), dict(zip(ids, [None, *ids], strict=False))))
    assert list(found) == ids
    return [data if data is None else data.decode() for data in found.values()]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_versions_that_grow_or_start_again_come_back_whole(tmp_path, object_format):
    clone = Clone.init(tmp_path / "repo", f"--object-format={object_format}")
    texts = ["", "a\n", "a\nb\n", "a\nb\nc\n", "c\n", "c\nd\n"]
    assert read_back(clone, texts) == texts


def test_a_version_that_a_later_one_edited_is_never_guessed(clone):
    assert read_back(clone, ["a\n", "a\nb\n", "a\nX\nc\n"]) == ["a\n", None, "a\nX\nc\n"]


def test_an_oversized_version_costs_its_neighbours_nothing(clone, monkeypatch):
    monkeypatch.setattr(objects, "MAX_BLOB_BYTES", 4)
    texts = ["a\n", "a\nb\n", "a\nb\nc\n", "d\n"]
    assert read_back(clone, texts) == ["a\n", "a\nb\n", None, "d\n"]


def test_a_missing_version_is_left_to_the_caller(clone):
    here, missing = clone.git("hash-object", "-w", "--stdin", input="a\n"), "1" * 40
    found = read_versions(clone.open(), {missing: None, here: missing})
    assert list(found) == [(missing, None), (here, b"a\n")]


def test_a_partial_clone_that_cannot_reach_its_remote_says_so(clone, tmp_path):
    clone.commit({"a": "a\n"}, "Add a file")
    clone.git("config", "uploadpack.allowFilter", "true")
    partial = clone.clone_to(tmp_path / "partial", "--filter=blob:none", "--no-checkout")
    partial.git("remote", "set-url", "origin", str(tmp_path / "gone"))
    repo = partial.open()
    with pytest.raises(GitError, match="Could not read from remote repository"):
        repo.objects.blob("HEAD:a")
    assert repo.objects.commit("HEAD").message == "Add a file\n"
