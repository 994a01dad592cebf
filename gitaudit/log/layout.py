"""Splits a log file into an editable header, a preamble and entries."""

import re
import time
from typing import NamedTuple

from gitaudit.config.config_toml import LogConfig

BOM = b"\xef\xbb\xbf"
# Any dated heading opens an entry, so that the logs of other loops divide too.
_ENTRY_START = rb"(?m)^(?=#{2,3}[ \t][^\n]{0,60}?(?<!\d)(?:19|20)\d\d(?!\d))"


class Layout(NamedTuple):
    """The parts of a log. The preamble and entries are its blocks, without blank lines around."""

    header: bytes
    preamble: bytes
    entries: list[bytes]

    @property
    def blocks(self) -> list[bytes]:
        return [self.preamble, *self.entries] if self.preamble else self.entries

    def text(self) -> bytes:
        return self.header + b"\n".join(block + b"\n" for block in self.blocks)


def oldest_first(entries: list[bytes], config: LogConfig) -> list[bytes]:
    """Return a copy of a log's entries, oldest first. Applied again, it restores their order."""
    return entries[::-1] if config.grows == "top" else entries[:]


def normalise(data: bytes) -> bytes:
    """Return the text without a BOM and with every line ended by LF."""
    text = data.removeprefix(BOM)
    if b"\r" in text:
        text = re.sub(rb"(?<!\r)\r++(?:\n|\Z)", b"\n", text)
    return text if text.endswith(b"\n") or not text else text + b"\n"


def saved_like(original: bytes, text: bytes) -> bytes:
    """Return normalised `text` with the BOM and line ends of `original`."""
    if original[: original.find(b"\n") + 1].endswith(b"\r\n"):
        text = text.replace(b"\n", b"\r\n")
    return BOM + text if original.startswith(BOM) else text


def header_length(text: bytes, config: LogConfig) -> int | None:
    """Return the offset of the `header_ends` line, if there is one."""
    if not config.header_ends:
        return None
    found = re.search(rb"(?m)^%s[ \t]*$" % re.escape(config.header_ends.encode()), text)
    return found.start() if found else None


def first_entry(text: bytes) -> int | None:
    """Return the offset of the first entry, if there is one."""
    found = re.search(_ENTRY_START, text)
    return found.start() if found else None


def heading_of(block: bytes) -> bytes:
    """Return an entry's first line, or nothing for the preamble."""
    line = block.partition(b"\n")[0]
    return line if first_entry(line) == 0 else b""


def count_entries(text: bytes) -> int:
    return len(re.findall(_ENTRY_START, text))


def top_of_entries(body: bytes) -> int:
    """Return the offset at which a newest-first log takes its next entry."""
    start = first_entry(body)
    if start is not None:
        return start
    undated = re.search(rb"(?m)^### ", body)
    return undated.start() if undated else len(body)


def divide(data: bytes, config: LogConfig) -> Layout:
    """Split a log into its parts."""
    text = normalise(data)
    header = header_length(text, config) or 0
    preamble, *entries = re.split(_ENTRY_START, text[header:])
    return Layout(text[:header], _trimmed(preamble), [_trimmed(entry) for entry in entries])


def _trimmed(block: bytes) -> bytes:
    words = block.rstrip()
    return block[: block.find(b"\n", len(words))].lstrip(b"\n") if words else b""


def is_archive(path: str, config: LogConfig) -> bool:
    folder, _, name = path.rpartition("/")
    return folder == config.archive and bool(re.fullmatch(r"\d{4}-\d\d-\d\d.*-log.*\.md", name))


def earliest_archive_name(written: float) -> str:
    """Return text that sorts before the name of any archive with an entry of this time."""
    day_before = max(written - 86400, 0)  # an archive is named for its day, in any time zone
    return time.strftime("%Y-%m-%d", time.gmtime(day_before))


def is_log_file(path: str, config: LogConfig) -> bool:
    return path == config.path or is_archive(path, config)


def for_archive(config: LogConfig) -> LogConfig:
    """Return the settings of an archive: it grows like its log, and has no editable header."""
    return config._replace(header_ends=None)
