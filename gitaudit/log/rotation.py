"""Adds to the log, rotates it, and reads it together with its archives."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.entries import LogEntry, parse_entry
from gitaudit.log.growth import growth
from gitaudit.log.layout import (
    divide,
    for_archive,
    header_length,
    is_archive,
    normalise,
    oldest_first,
    saved_like,
    top_of_entries,
)

NEW_LOG = b"# Log\n\nThis file only grows: add entries, and never change old ones.\n"


def add_entry(log: bytes | None, entry: str, config: LogConfig) -> bytes:
    """Return the log with `entry` at its growing end; a missing log is created."""
    if not log:
        log = NEW_LOG + (f"\n{config.header_ends}\n".encode() if config.header_ends else b"")
    return insert_text(log, entry.encode(), config)


def insert_text(log: bytes, addition: bytes, config: LogConfig) -> bytes:
    """Return the log with `addition` at its growing end, set off by blank lines."""
    text = normalise(log)
    position = len(text)
    if config.grows == "top":
        header = header_length(text, config) or 0
        position = header + top_of_entries(text[header:])
    above, below = text[:position], text[position:]
    gap_above = b"\n" if above and not above.endswith(b"\n\n") else b""
    return saved_like(log, above + gap_above + addition + (b"\n" + below if below else b""))


def added_text(old: bytes | None, new: bytes | None, config: LogConfig) -> str:
    """Return what was added to the log. If old text was changed too, return the new lines."""
    added = growth(old or b"", new or b"", config)
    if added is None:
        old_lines = set(normalise(old or b"").split(b"\n"))
        lines = normalise(new or b"").split(b"\n")
        added = b"\n".join(line for line in lines if line not in old_lines)
    return added.decode(errors="replace").strip("\n")


def rotate(
    log: bytes, config: LogConfig, day: date | str, read: Callable[[str], bytes | None]
) -> dict[str, bytes]:
    """Return the log and the day's archive after rotation, or nothing below `rotate_at`.

    The newest entries stay for the next prompt: at least one, and up to a fifth of that size.
    """
    if len(log) < config.rotate_at:
        return {}
    layout = divide(log, config)
    leaving = oldest_first(layout.entries, config)
    staying: list[bytes] = []
    room = config.rotate_at // 5
    while leaving and (len(leaving[-1]) <= room or not staying):
        room -= len(leaving[-1])
        staying.insert(0, leaving.pop())
    if not leaving:
        return {}
    path = f"{config.archive}/{day}-log.md"
    moved = b"\n\n".join(oldest_first(leaving, config)) + b"\n"
    kept = layout._replace(entries=oldest_first(staying, config))
    return {
        config.path: saved_like(log, kept.text()),
        path: insert_text(read(path) or b"", moved, for_archive(config)),
    }


def read_entries(files: Mapping[str, bytes], config: LogConfig) -> list[LogEntry]:
    """Return the entries of the archives and the log, oldest first, each once."""
    archives = [
        (files[path], for_archive(config)) for path in sorted(files) if is_archive(path, config)
    ]
    blocks = dict.fromkeys(
        block
        for text, settings in [*archives, (files.get(config.path, b""), config)]
        for block in oldest_first(divide(text, settings).entries, config)
    )
    return in_time_order(map(parse_entry, blocks))  # merges leave entries out of that order


def in_time_order(entries: Iterable[LogEntry]) -> list[LogEntry]:
    """Return the entries oldest first. One with no readable time stays behind its neighbour."""
    timed = []
    latest = 0.0
    for entry in entries:
        latest = entry.time or latest
        timed.append((latest, entry))
    return [entry for _, entry in sorted(timed, key=lambda pair: pair[0])]
