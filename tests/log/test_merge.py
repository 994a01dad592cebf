import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.merge import merge_logs
from gitaudit.log.merge_check import merge_fault
from tests.support.gate import entry, verified

TITLE = "# Log\n"
E1, E2, E3, E4 = (entry(number) for number in (1, 2, 3, 4))
REDACTED = entry(1, "[removed]")


@pytest.mark.parametrize(
    ("grows", "base", "ours", "theirs", "merged"),
    [
        ("end", E1, E1 + E2, E1 + E3, E1 + E2 + E3),
        ("top", E1, E2 + E1, E3 + E1, E3 + E2 + E1),
        ("end", E1, E1 + E2, E1 + E2 + E3, E1 + E2 + E3),
        ("end", "a\n", "a\nb\nsame\n", "a\nc\nsame\n", "a\nb\nsame\nc\nsame\n"),
        ("end", E1, E1 + "b\n", E1 + "c\n" + E3, E1 + "b\nc\n" + E3),
        ("end", E1, E1 + E2, E1 + "c\n", E1 + "c\n" + E2),
        ("end", E1 + E2, REDACTED + E2, E1 + E2 + E3, REDACTED + E2 + E3),
        ("end", E1 + E2, E1 + E2 + E3, REDACTED + E2, REDACTED + E2 + E3),
        (
            "anywhere",
            "a\nz\n" + E1,
            "a\nb\nz\n" + E1 + E2,
            "c\na\nz\n" + E1,
            "c\na\nb\nz\n" + E1 + E2,
        ),
    ],
)
def test_the_driver_merges_whole_entries_and_the_gate_agrees(grows, base, ours, theirs, merged):
    config = LogConfig(grows=grows)
    base, ours, theirs, merged = ((TITLE + text).encode() for text in (base, ours, theirs, merged))
    assert merge_logs(base, ours, theirs, config, max) == merged
    assert merge_fault([base], [ours, theirs], merged, config, tuple) is None
    assert merge_fault([base], [ours, theirs], ours, config, tuple)


@pytest.mark.parametrize("how", [["merge", "--no-edit"], ["rebase"]])
@pytest.mark.parametrize("side_rotates", [False, True])
def test_branches_join_across_rotations_with_no_conflict(clone, how, side_rotates):
    archive = "log/2026-03-14-log.md"
    clone.commit({"log.md": TITLE + E1 + E2})
    clone.gitaudit("install-hooks")
    clone.git("branch", "side")
    clone.commit({"log.md": TITLE + E3, archive: E1[1:] + E2})
    clone.git("checkout", "-q", "side")
    rotated = {"log.md": TITLE + E2 + E4, archive: E1[1:]}
    clone.commit(rotated if side_rotates else {"log.md": TITLE + E1 + E2 + E4})
    clone.git(*how, "main")
    assert clone.read("log.md") in (TITLE + E3 + E4, TITLE + E4 + E3)
    assert clone.read(archive) == E1[1:] + E2
    assert verified(clone) == set()


def test_a_branch_merges_after_its_newest_commit_was_cherry_picked(clone):
    clone.commit({"log.md": TITLE + E1})
    clone.gitaudit("install-hooks")
    clone.git("checkout", "-qb", "side")
    clone.commit({"log.md": TITLE + E1 + E2})
    urgent = clone.commit({"log.md": TITLE + E1 + E2 + E3})
    clone.git("checkout", "-q", "main")
    clone.git("cherry-pick", urgent)
    clone.git("merge", "--no-edit", "side")
    assert clone.read("log.md") == TITLE + E1 + E3 + E2
    assert verified(clone) == set()
