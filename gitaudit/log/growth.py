"""Checks that one version of a log only adds to another."""

from collections import Counter
from collections.abc import Callable, Container, Iterable

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.layout import divide, first_entry, header_length, normalise, top_of_entries


def growth(old: bytes, new: bytes, config: LogConfig) -> bytes | None:
    """Return the text that was added, or None if the log did anything but grow where it may."""
    old, new = normalise(old), normalise(new)
    old_header, new_header = header_length(old, config), header_length(new, config)
    if old_header is not None:
        if new_header is None:
            return None
        old, new = old[old_header:], new[new_header:]
    elif new_header is not None:
        return _marker_added(old, new, new_header, config)
    if config.grows == "top":
        return _added_on_top(old, new)
    if new.startswith(old):
        return new[len(old) :]
    return _inserted(old, new) if config.grows == "anywhere" else None


def growth_with_rotation(
    old: bytes, new: bytes, config: LogConfig, archived: Callable[[], Container[bytes]]
) -> bytes | None:
    """Do as `growth` does, but let whole entries leave the log if an archive holds them."""
    if (added := growth(old, new, config)) is not None:
        return added
    before, after = divide(old, config), divide(new, config)
    leaving = Counter(before.entries) - Counter(after.entries)
    in_archives = archived() if leaving else ()
    kept = []
    for entry in before.entries:
        if leaving[entry] and entry in in_archives:
            leaving[entry] -= 1
        else:
            kept.append(entry)
    if len(kept) == len(before.entries):
        return None
    return growth(before._replace(entries=kept).text(), after.text(), config)


def in_order(part: Iterable[bytes], whole: Iterable[bytes]) -> bool:
    """Return whether `part` is a subsequence of `whole`."""
    remaining = iter(whole)
    return all(item in remaining for item in part)


def _marker_added(old: bytes, new: bytes, header: int, config: LogConfig) -> bytes | None:
    """Return the text added along with a new `header_ends` line, or None if that is not allowed.

    The line has to be above the entries: below, it would make them editable.
    """
    old_start, new_start = first_entry(old), first_entry(new)
    if new_start is not None and new_start < header:
        return None
    without_header = config._replace(header_ends=None)
    if old_start is not None and growth(old[old_start:], new[new_start:], without_header) is None:
        return None
    return _inserted(old, new)


def _added_on_top(old: bytes, new: bytes) -> bytes | None:
    start = 0
    for line in old[: top_of_entries(old)].splitlines(keepends=True):
        if not new.startswith(line, start):
            break
        start += len(line)
    end = len(new) - (len(old) - start)
    above_title = start == 0 and old.startswith(b"# ")
    if end < start or above_title or not new.endswith(old[start:]):
        return None
    added = new[start:end]
    return added if added.endswith(b"\n") or not added else None


def _inserted(old: bytes, new: bytes) -> bytes | None:
    """Return the inserted lines, or None unless every old line is still there, in order."""
    waiting = old.split(b"\n")[-2::-1]
    added = []
    for line in new.split(b"\n")[:-1]:
        if waiting and waiting[-1] == line:
            waiting.pop()
        else:
            added.append(line + b"\n")
    return None if waiting else b"".join(added)
