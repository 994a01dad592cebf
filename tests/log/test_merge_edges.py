"""Merges in which a side changed old entries, or the sides disagree."""

import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.merge import merge_logs
from gitaudit.log.merge_check import merge_fault, missing_from
from tests.support.gate import entry

E1, E2, E3, E4 = (entry(number) for number in (1, 2, 3, 4))
REDACTED, TWIN = entry(1, "[removed]"), entry(1, "of the same second")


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


@pytest.mark.parametrize(
    ("grows", "base", "ours", "theirs", "merged", "fault"),
    [
        ("top", E1, E2 + E1, E3 + E1, E4 + E3 + E2 + E1, None),
        ("top", E1, E2 + E1, E3 + E1, E3 + E2 + E1 + E4, "inserts"),
        ("anywhere", E1, E1 + E2, E1 + E3, E4 + E1 + E2 + E3, None),
        ("end", E1, E1 + E2, E1 + E3, E1 + E2 + E3 + "more\n", None),
        ("end", E1, E1 + E2, E1 + E3, E1 + E2 + "more\n" + E3, "changes"),
        ("end", E1, E1 + E2, E1 + E3, E1 + E2 + E3.replace("- None", "x\n- None"), "changes"),
        ("anywhere", E1, E1 + E2, E1 + E3, E1 + E2.replace("- None", "x\n- None") + E3, None),
        ("end", E1, E1 + "b\n" + E2, E1 + "c\n", E1 + "b\n" + E2, "changes"),
        ("end", E1, E1 + "b\n" + E2, E1 + "c\n", E1 + "c\nb\n" + E2, None),
        ("end", E1, E1 + "b\n" + E2, E1 + "c\n", E1[:-7] + "b\nc\n" + E2, "changes"),
        ("end", E1, E1 + "b\n" + E2, E1 + "c\n", E1 + "b\nc\n" + E2[:-7], "changes"),
        ("end", E1, E1 + "b\n" + E2, E1 + "c\n", E1 + "b\nc\n" + E2 + "d\n", None),
        ("end", E1, E1 + "b\n" + E2, E1 + "c\n", E1 + "b\nc\nd\n" + E2 + "d\n", "changes"),
        ("end", E1, E1 + E2, E1 + E3, E1 + E2.replace("\n\n", "\n") + E3, None),
        ("end", E1, E1 + E2, E1 + E3, E1 + E2 + E3.replace("- None", "x\n- None\ny"), "changes"),
        ("end", E1, E1 + E2, E1 + E3 + E2, E3 + E1 + E2, "order"),
        ("end", E1, E1 + E2, E1 + E2 + E3, E1 + E3 + E2, "order"),
        ("end", E1 + E2, E1 + E2, E1 + E3 + E2, E1 + E2 + E3, "order"),
        ("end", E1, E1 + E2, E1 + E3 + E4 + E2, E1 + E2 + E4 + E3, "order"),
        ("end", E1, E1 + E4 + E2, E1 + E3 + E2, E1 + E2 + E4 + E3, "order"),
        ("end", E1, E1 + "b\n" + E2, E1 + "b\n" + E3, E3 + E1 + "b\n" + E2, "order"),
        ("end", "", E1 + E2 + E3, E2 + E1 + E3, E2 + E1 + E3, None),
        ("end", "", E1 + E2 + E3, E2 + E1 + E3, E3 + E1 + E2, "order"),
        ("end", "", E1 + E2, E3 + E4, E1 + E2 + E4 + E3, "order"),
    ],
)
def test_the_verdict_on_a_merge(grows, base, ours, theirs, merged, fault):
    base, ours, theirs, merged = logs(base, ours, theirs, merged)
    found = merge_fault([base], [ours, theirs], merged, LogConfig(grows=grows), tuple)
    assert fault in found.what if fault else found is None


def test_an_entry_with_lines_added_is_not_missing_and_one_with_lines_lost_is():
    block = E1.strip().encode()
    assert missing_from([block], [block + b"\nmore"]) == []
    assert missing_from([block], [block.removesuffix(b"\n- None")]) == [block]


def test_a_line_of_another_entry_cannot_be_slipped_in():
    base, ours, theirs = logs(E1, E1 + E2, E1 + E3)
    [merged] = logs(E1 + E2 + "- **Task**: 3\n" + E3 + "more\n")
    assert merge_fault([base], [ours, theirs], merged, LogConfig(), tuple)


def test_the_title_cannot_move_into_a_new_entry():
    base, ours, theirs = logs(E1, E1 + E2, E1 + E3)
    merged = f"{E1}{E2}{E3}{E4}# Log\n".encode()
    assert merge_fault([base], [ours, theirs], merged, LogConfig(grows="anywhere"), tuple)


def test_a_removed_entry_excuses_no_line_of_another():
    gone = E4 + "b\n"
    base, ours, theirs, merged = logs(gone + E1, E1 + "b\nd\n", gone + E1 + "c\n", E1 + "d\nc\n")
    assert merge_fault([base], [ours, theirs], merged, LogConfig(), tuple)


def test_our_bytes_stay_as_they_are():
    base, ours, theirs = logs(E1, f"\n\n{E1}\n\n{E2}", E1 + E3)
    assert merge_logs(base, ours, theirs, LogConfig(), max) == ours + E3.encode()


def test_a_merge_may_rotate_an_entry_and_may_not_lose_it():
    base, ours, theirs, merged = logs(E1, E1 + E2, E1 + E3, E2 + E3)
    oldest = E1.strip().encode()
    assert merge_fault([base], [ours, theirs], merged, LogConfig(), lambda: {oldest}) is None
    assert merge_fault([base], [ours, theirs], merged, LogConfig(), tuple).block == oldest


def test_the_entry_that_is_out_of_order_is_named():
    base, ours, theirs, merged = logs("", E1 + E2, E3, E2 + E1 + E3)
    found = merge_fault([base], [ours, theirs], merged, LogConfig(), tuple)
    assert found.block == E2.strip().encode()


def test_a_title_may_be_reworded_around_but_not_moved_into_an_entry():
    assert missing_from([b"# Log"], [b"Above\n# Log"]) == []
    assert missing_from([b"# Log"], [E1.strip().encode() + b"\n# Log"]) == [b"# Log"]


def test_two_new_logs_keep_their_own_blank_lines():
    merged = merge_logs(b"", b"a\n\nb\n", b"c\n\nd\n", LogConfig(), max)
    assert merged == b"a\n\nb\nc\n\nd\n"


def test_of_entries_that_could_be_an_old_ones_edit_the_first_is():
    twins = [E1 + f"{line}\n" for line in "bcd"]
    base, ours, theirs, merged = logs(
        E1, E1 + E2, "".join(twins), twins[0] + E2 + "".join(twins[1:])
    )
    assert merge_logs(base, ours, theirs, LogConfig(), max) == merged
