import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.explain import explain, locate
from tests.support.gate import entry

END, TOP, HEADED = LogConfig(), LogConfig(grows="top"), LogConfig(header_ends="## Log")
TITLE = b"# Log\n"
E1, E2, E3, E4 = (entry(number).encode() for number in (1, 2, 3, 4))


@pytest.mark.parametrize(
    ("config", "old", "new", "what", "lines"),
    [
        (END, "a\nb\nc\n", "a\nB\nc\nd\n", "1 old line changed", ["-2: b", "+2: B"]),
        (END, "a\nb\n", "a\nx\nb\n", "inserted", ["+2: x"]),
        (END, "a\nb\n", "a\n\nx\nb\n", "inserted", ["+3: x"]),
        (END, "a\nb\nc\n", "a\nc\nb\nc\n", "inserted", ["+4: c"]),
        (END, "a\r\nb\r\n", "a\nx\nb\n", "inserted", ["+2: x"]),
        (END, "a\n\nb\n", "a\nb\n", "1 old line changed", ["-2: "]),
        (END, "a\nb\n", "b\na\nx\n", "reordered", ["-1: a", "+1: b"]),
        (END, "a\n", f"ghp_{'a1' * 18}\n", "1 old line changed", ["-1: a", "+1: [masked]"]),
        (TOP, "a\n", "a\nx\n", "inserted", ["+2: x"]),
        (HEADED, "\n## Log\na\n", "2\n3\n## Log\nb\n", "1 old line changed", ["-3: a", "+4: b"]),
    ],
)
def test_the_lines_at_fault(config, old, new, what, lines):
    said, shown = explain(old.encode(), new.encode(), config)
    assert what in said and shown == lines


def test_a_log_that_was_saved_as_utf_16_is_told_so():
    said, _ = explain(TITLE + E1, (TITLE + E1).decode().encode("utf-16"), END)
    assert "save it as UTF-8" in said


def test_a_block_is_located_in_the_merge_or_else_in_a_parent():
    assert locate(b"b", b"a\r\nb\r\nb\r\n", [b"b\n"]) == ["+2: b"]
    assert locate(b"b", b"a\n", [b"a\n", b"b\n"]) == ["-1: b"]


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (">   x", "> x", ["-1: >···x", "+1: >·x"]),
        ("x \t", "x", ["-1: x·→", "+1: x"]),
        ("a\xa0b", "a b", ["-1: a<U+00A0>b", "+1: a·b"]),
        ("x" * 200 + " ", "x" * 200, [f"-1: …{'x' * 50}·", f"+1: …{'x' * 50}"]),
    ],
)
def test_a_change_of_whitespace_is_visible(old, new, lines):
    what, shown = explain(f"{old}\n".encode(), f"{new}\n".encode(), LogConfig())
    assert "whitespace only" in what and shown == lines
