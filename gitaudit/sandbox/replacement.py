"""Watches a file that is a mount point in the sandbox, for the user's editor to replace it.

Linux drops a mount whose mount point is replaced from outside. Nothing inside can do that, so the
first replacement is the user's. From then on, anyone may have written the file.
"""

import ctypes
import os
import select
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# From inotify(7).
_MODIFY = 0x2
_CLOSE_WRITE = 0x8
_MOVED_FROM = 0x40
_MOVED_TO = 0x80
_CREATE = 0x100
_DELETE = 0x200
_OVERFLOW = 0x4000
_EVENT = struct.Struct("iIII")
_WATCHED = _MODIFY | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_REPLACES = _MOVED_FROM | _MOVED_TO | _DELETE | _OVERFLOW
_SAVES = _CLOSE_WRITE | _MOVED_TO
_SAVE_SECONDS = 0.25  # for an editor that moves the old file away, and then writes the new
_MAX_BYTES = 1 << 20
_libc = ctypes.CDLL(None)


@contextmanager
def watching(file: Path, on_replaced: Callable[[bytes], object]) -> Iterator[None]:
    """Call `on_replaced` with what the user saved, or nothing if another write may be in it.

    It is called at most once, from a thread, and not at all where inotify has no room left.
    """
    events = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    if events < 0:
        yield
        return
    _libc.inotify_add_watch(events, bytes(file.parent), _WATCHED)
    ended, end = os.pipe()
    done = threading.Event()

    def watch() -> None:
        try:
            if seen := _until_replaced(events, ended, file):
                on_replaced(_saved(events, seen, file))
        finally:
            done.set()  # first, since closing takes the kernel some milliseconds
            os.close(events)
            os.close(ended)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        os.close(end)
        done.wait()


def read_plain(file: Path) -> bytes | None:
    """Return the start of a file, or None if it is missing, a link or a folder."""
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            return opened.read(_MAX_BYTES)
    except OSError:
        return None


def _until_replaced(events: int, ended: int, file: Path) -> list[int]:
    """Return the file's events from its replacement on, or none if the watch ends first."""
    poll = select.poll()
    poll.register(events, select.POLLIN)
    poll.register(ended, select.POLLIN)
    while True:
        has_ended = ended in dict(poll.poll())
        seen = _waiting(events, file)
        for position, event in enumerate(seen):
            if event & _REPLACES:
                return seen[position:]
        if has_ended:
            return []


def _saved(events: int, seen: list[int], file: Path) -> bytes:
    """Return the file's content if it comes from one save, which began with `seen`."""
    if seen[0] & _MOVED_FROM:
        time.sleep(_SAVE_SECONDS)
    content = read_plain(file) or b""
    seen = seen + _waiting(events, file)
    saves = [event for event in seen if event & _SAVES]
    is_lost = any(event & (_DELETE | _OVERFLOW) for event in seen)
    return content if saves == seen[-1:] and not is_lost else b""


def _waiting(events: int, file: Path) -> list[int]:
    """Return the kinds of the file's events that have not been read."""
    try:
        data = os.read(events, _MAX_BYTES)
    except BlockingIOError:
        return []
    kinds = []
    position = 0
    while position < len(data):
        _, kind, _, length = _EVENT.unpack_from(data, position)
        position += _EVENT.size + length
        name = data[position - length : position].rstrip(b"\0")
        if name == os.fsencode(file.name) or kind & _OVERFLOW:
            kinds.append(kind)
    return kinds
