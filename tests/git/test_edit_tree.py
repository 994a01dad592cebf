"""Editing a tree without an index gives what git's index would."""

import random

import pytest

from gitaudit.git.diff import TreeEntry, empty_tree, tree_entries
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.write import scratch_index, set_entries, write_blob
from tests.support.repos import Clone

PATHS = ["a", "a/b", "a/b/c", "a/d", "a.b", 'a "\n\t', "\udcff/é"]


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_random_edits_agree_with_the_index(tmp_path, hashes):
    repo = Clone.init(tmp_path / "repo", f"--object-format={hashes}").open()
    blob, tree, draw = write_blob(repo, b"text").id, empty_tree(repo), random.Random(hashes)
    choices = [
        None,
        None,
        None,
        *(TreeEntry(mode, blob) for mode in ("100644", "100755", "120000")),
    ]
    choices.append(TreeEntry("160000", "1" * len(blob)))
    for _ in range(30):
        held = [*tree_entries(repo, tree)]
        edits = dict.fromkeys(draw.sample(held, draw.randint(0, len(held))))
        edits[draw.choice(PATHS)] = draw.choice(choices)
        with scratch_index(repo, tree) as index:
            set_entries(repo, edits, index)
            expected = repo.text("write-tree", env=index)
        tree = with_entries(repo, tree, edits)
        assert tree == expected, edits
