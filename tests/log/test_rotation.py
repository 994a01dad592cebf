import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.growth import growth_with_rotation
from gitaudit.log.rotation import NEW_LOG, add_entry, added_text, read_entries, rotate
from tests.support.gate import entry

END, TOP, HEADED = LogConfig(), LogConfig(grows="top"), LogConfig(header_ends="## Log")
TITLE = b"# Log\n"
E1, E2, E3, E4 = (entry(number).encode() for number in (1, 2, 3, 4))
ARCHIVE = "log/2026-03-14-log.md"


def on_windows(text):
    return b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")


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


def test_entries_are_read_in_time_order_from_log_files_alone():
    undated = b"\n## Notes for 2026\n"
    files = {"log.md": E3 + undated + E2, ARCHIVE: E1, "log/notes.md": E4}
    found = [each.text.encode() for each in read_entries(files, END)]
    assert found == [text.strip() for text in (E1, E2, E3, undated)]


def test_added_text_keeps_repeated_lines_and_ignores_line_ends():
    assert added_text(b"a\n", b"a\na\nb\n", END) == "a\nb"
    assert added_text(b"a\r\nb\r\n", b"a\r\nB\r\n", END) == "B"
