from contextlib import chdir

import pytest

from gitaudit.cli.hook import merge_log
from gitaudit.config.config_toml import CONFIG_PATH, LogConfig
from gitaudit.log.merge import merge_logs
from gitaudit.log.merge_check import merge_fault
from tests.support.gate import entry, verified

TITLE = "# Log\n"
E1, E2, E3, E4 = (entry(number) for number in (1, 2, 3, 4))
REDACTED = entry(1, "[removed]")
ARCHIVE = "log/2026-03-14-log.md"
TWIN = entry(1, "of the same second")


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


def driver(clone, files, path):
    """Whether the merge driver merges these files cleanly."""
    with chdir(clone.path):
        return merge_log([*map(str, files), path]) == 0


@pytest.mark.parametrize(("theirs", "clean"), [("a\nb\nC\n", True), ("x\nb\nc\n", False)])
def test_the_driver_merges_a_header_as_git_does(clone, tmp_path, theirs, clean):
    clone.commit({CONFIG_PATH: '[log]\nheader_ends = "## Log"'})
    texts = [("a\nb\nc\n", E1), ("A\nb\nc\n", E1 + E2), (theirs, E1 + E3)]
    files = [tmp_path / name for name in ("base", "ours", "theirs")]
    for file, (header, entries) in zip(files, texts, strict=True):
        file.write_text(f"{header}## Log\n{entries}")
    assert driver(clone, files, "log.md") is clean
    header, _, entries = files[1].read_text().partition("## Log\n")
    assert entries == E1 + E2 + E3
    assert header == "A\nb\nC\n" if clean else header.startswith("<<<<<<< ours\nA\n")


def test_the_driver_keeps_our_header_if_git_cannot_merge_it(clone, tmp_path):
    clone.commit({CONFIG_PATH: '[log]\nheader_ends = "## Log"'})
    files = [tmp_path / name for name in ("base", "ours", "theirs")]
    for file in files:
        file.write_text(f"\0{file.name}\n## Log\n")
    assert not driver(clone, files, "log.md")
    assert files[1].read_text() == "\0ours\n## Log\n"


def test_the_driver_finds_no_header_in_an_archive(clone, tmp_path):
    clone.commit({CONFIG_PATH: '[log]\nheader_ends = "## Log"'})
    files = [tmp_path / name for name in ("base", "ours", "theirs")]
    for file, text in zip(files, ["", f"{E1}## Log\n"[1:], f"{E2}## Log\n"[1:]], strict=True):
        file.write_text(text)
    assert driver(clone, files, ARCHIVE)
    assert files[1].read_text() == f"{E1}## Log\n{E2}## Log\n"[1:]


def logs(*texts):
    return [f"# Log\n{text}".encode() for text in texts]


@pytest.mark.parametrize(
    ("grows", "base", "ours", "theirs", "merged"),
    [
        ("end", E1 + E2, E1 + E2 + E3, E2, E2 + E3),
        ("end", E1 + E2, E2, E1 + E2 + E3, E2 + E3),
        ("end", E1 + E2, REDACTED + E2 + E3, REDACTED + E2 + E4, REDACTED + E2 + E3 + E4),
        ("end", E1, E1 + E2, TWIN, E2 + TWIN),
        ("end", E2 + E1 + E3, E2 + E1 + E3 + E4, TWIN + E2 + E3, TWIN + E2 + E3 + E4),
        ("end", E2 + E1, E2 + E1 + E3, TWIN + E2, TWIN + E2 + E3),
        ("end", E1, E1 + E2, TWIN + E3, E2 + TWIN + E3),
        ("end", E1 + E2, E2 + E1, E1 + E2 + E3, E2 + E1 + E3),
        ("end", E1 + E2, E1 + "b\n" + E2, REDACTED + E2, REDACTED + "b\n" + E2),
        ("end", E1 + E2, E2, E1 + "b\n" + E2, E1 + "b\n" + E2),
        ("end", E1, E2, E1 + "b\n", E2 + E1 + "b\n"),
        ("end", E1, E1 + E2, E1 + E3 + E2, E1 + E2 + E3),
        ("top", E2 + E1, E3 + E2, E2 + E1 + "b\n", E3 + E2 + E1 + "b\n"),
        ("anywhere", E1 + E2, E1 + E2 + E3, E1 + E4 + E2, E1 + E4 + E2 + E3),
        ("anywhere", E1, E1 + "a\n", E2 + E1 + "b\n", E2 + E1 + "a\nb\n"),
        ("anywhere", E1, E2 + E1, E4 + E3 + E1, E2 + E4 + E3 + E1),
        ("end", E1 + E2, E1 + "b\n" + E2, E2 + E3, E1 + "b\n" + E2 + E3),
        ("end", E1 + E2, E2 + E3, E2 + E4, E2 + E3 + E4),
        ("end", E3 + E1 + E2, E3 + E1 + "b\n" + E2, E3 + REDACTED + E2, E3 + REDACTED + "b\n" + E2),
        ("end", E1 + TWIN, E1 + TWIN + E2, TWIN, TWIN + E2),
        (
            "end",
            TWIN + E1 + E2,
            TWIN + E1 + E2 + E3,
            TWIN + "a\n" + E1 + "b\n" + E2,
            TWIN + "a\n" + E1 + "b\n" + E2 + E3,
        ),
        ("end", E1, E1 + E2, E1 + "b\n" + E1 + "c\n", E1 + "b\n" + E2 + E1 + "c\n"),
        ("end", "a\n", "a\nb\n", "a\nc\n# Log\na\nd\n", "a\nb\nc\n# Log\na\nd\n"),
        ("top", E2 + E1, E3 + E2 + E1, E2 + REDACTED, E3 + E2 + REDACTED),
        ("top", "z\n", "a\nz\n", "b\nz\n", "b\na\nz\n"),
        ("anywhere", "a\nz\n", "a\nsame\nz\nb\n", "a\nsame\nz\nc\n", "a\nsame\nz\nb\nc\n"),
    ],
)
def test_the_driver_keeps_both_sides_changes_and_the_gate_agrees(grows, base, ours, theirs, merged):
    config = LogConfig(grows=grows)
    base, ours, theirs, merged = logs(base, ours, theirs, merged)
    assert merge_logs(base, ours, theirs, config, max) == merged
    assert merge_fault([base], [ours, theirs], merged, config, tuple) is None


def test_logs_with_no_common_past_join_with_no_blank_line_on_top():
    assert merge_logs(b"", b"a\n", b"b\n", LogConfig(), max) == b"a\nb\n"


def test_our_bytes_stay_as_they_are():
    base, ours, theirs = logs(E1, f"\n\n{E1}\n\n{E2}", E1 + E3)
    assert merge_logs(base, ours, theirs, LogConfig(), max) == ours + E3.encode()


def test_two_new_logs_keep_their_own_blank_lines():
    merged = merge_logs(b"", b"a\n\nb\n", b"c\n\nd\n", LogConfig(), max)
    assert merged == b"a\n\nb\nc\n\nd\n"


def test_of_entries_that_could_be_an_old_ones_edit_the_first_is():
    twins = [E1 + f"{line}\n" for line in "bcd"]
    base, ours, theirs, merged = logs(
        E1, E1 + E2, "".join(twins), twins[0] + E2 + "".join(twins[1:])
    )
    assert merge_logs(base, ours, theirs, LogConfig(), max) == merged
