"""The edges of dividing, growing, rotating and explaining a log."""

import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.entries import format_entry
from gitaudit.log.explain import explain, locate
from gitaudit.log.growth import growth_with_rotation
from gitaudit.log.layout import divide, is_archive
from gitaudit.log.rotation import NEW_LOG, add_entry, added_text, read_entries, rotate
from gitaudit.util.secrets import mask_secrets
from tests.support.gate import entry

END, TOP, HEADED = LogConfig(), LogConfig(grows="top"), LogConfig(header_ends="## Log")
TITLE = b"# Log\n"
E1, E2, E3, E4 = (entry(number).encode() for number in (1, 2, 3, 4))
ARCHIVE = "log/2026-03-14-log.md"


def on_windows(text):
    return b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")


def test_a_log_divides_alike_from_any_editor_and_needs_no_title():
    assert divide(on_windows(TITLE + E1), END) == divide(TITLE + E1, END)
    assert divide(b" \n" + E1, END).blocks == [E1.strip()]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("docs/log/2026-03-14-log.md", True),
        ("docs/log/2026-03-14-log.md.orig", False),
        ("docs/log/deeper/2026-03-14-log.md", False),
        ("other/2026-03-14-log.md", False),
    ],
)
def test_what_is_an_archive(path, expected):
    assert is_archive(path, LogConfig(archive="docs/log")) is expected


def test_a_dated_heading_in_the_header_is_no_entry():
    header = b"## Status 2026\nFine.\n"
    assert divide(header + b"## Log\n" + E1, HEADED) == (header, b"## Log", [E1.strip()])


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        (E1 + E2, E2 + E3, E3),
        (E1 + E1 + E2, E1 + E2, b""),
        (E1 + E2 + E3, E3, None),
        (E1 + E2 + E3, E3 + E2, None),
        (E2 + E3, E2[1:] + E3, None),
    ],
)
def test_only_archived_entries_may_leave(old, new, added):
    assert growth_with_rotation(TITLE + old, TITLE + new, END, lambda: {E1.strip()}) == added


def test_rotation_starts_at_its_size_and_leaves_the_newest_entry():
    log = TITLE + E1 + E2
    assert rotate(log, LogConfig(rotate_at=len(log) + 1), "2026-03-14", {}.get) == {}
    rotated = rotate(log, LogConfig(rotate_at=len(log)), "2026-03-14", {}.get)
    assert rotated == {"log.md": TITLE + E2, ARCHIVE: E1[1:]}
    assert rotate(TITLE + E1, LogConfig(rotate_at=1), "2026-03-14", {}.get) == {}


def test_rotation_keeps_a_fifth_in_the_logs_own_order():
    old = entry(1, "x" * 600).encode()
    config = TOP._replace(rotate_at=5 * len(E3.strip() + E4.strip()))
    rotated = rotate(TITLE + E4 + E3 + E2 + old, config, "2026-03-14", {}.get)
    assert rotated == {"log.md": TITLE + E4 + E3, ARCHIVE: E2[1:] + old}


@pytest.mark.parametrize(
    ("config", "log", "grown"),
    [
        (END, TITLE + E1, TITLE + E1 + E2),
        (END, TITLE + b"\n", TITLE + E2),
        (END, None, NEW_LOG + E2),
        (HEADED, None, NEW_LOG + b"\n## Log\n" + E2),
        (END, on_windows(TITLE + E1), on_windows(TITLE + E1 + E2)),
        (TOP, TITLE + E1, TITLE + E2 + E1),
        (TOP, E1[1:], E2[1:] + E1),
        (TOP, b"### Rules\n" + E1, b"### Rules\n" + E2 + E1),
        (TOP, TITLE, TITLE + E2),
        (
            TOP._replace(header_ends="## Log"),
            b"## Status 2026\n## Log\n" + E1,
            b"## Status 2026\n## Log\n" + E2 + E1,
        ),
    ],
)
def test_where_an_entry_goes(config, log, grown):
    assert add_entry(log, E2[1:].decode(), config) == grown


def test_entries_are_read_in_time_order_from_ledger_files_alone():
    undated = b"\n## Notes for 2026\n"
    files = {"log.md": E3 + undated + E2, ARCHIVE: E1, "log/notes.md": E4}
    found = [each.text.encode() for each in read_entries(files, END)]
    assert found == [text.strip() for text in (E1, E2, E3, undated)]


def test_added_text_keeps_repeated_lines_and_ignores_line_ends():
    assert added_text(b"a\n", b"a\na\nb\n", END) == "a\nb"
    assert added_text(b"a\r\nb\r\n", b"a\r\nB\r\n", END) == "B"


def test_one_line_stays_on_its_bullet_and_every_part_is_masked():
    token = "ghp_" + "a1" * 18
    assert format_entry(0, "claude", token, {"Task": f"Use {token}"}) == (
        "### 1970-01-01T00:00:00Z - claude ([masked])\n\n- **Task**: Use [masked]\n"
    )


def test_the_environments_secrets_are_masked_from_eight_characters_longest_first(monkeypatch):
    values = {"A_TOKEN": "abcdefg", "B_TOKEN": "hijklmno", "C_TOKEN": "hijklmnopq", "D": "rstuvwxy"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    assert mask_secrets(" ".join(values.values())) == "abcdefg [masked] [masked] rstuvwxy"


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


def test_a_heading_names_no_model_when_there_is_none():
    assert format_entry(0, "claude", None, {}).startswith("### 1970-01-01T00:00:00Z - claude\n")
