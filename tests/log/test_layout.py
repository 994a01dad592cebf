import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.layout import divide, is_archive
from tests.support.gate import entry

END, TOP, HEADED = LogConfig(), LogConfig(grows="top"), LogConfig(header_ends="## Log")
TITLE = b"# Log\n"
E1, E2, E3, E4 = (entry(number).encode() for number in (1, 2, 3, 4))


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
