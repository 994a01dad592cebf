import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.merge_check import merge_fault, missing_from
from tests.support.gate import entry

E1, E2, E3, E4 = (entry(number) for number in (1, 2, 3, 4))


def logs(*texts):
    return [f"# Log\n{text}".encode() for text in texts]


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
