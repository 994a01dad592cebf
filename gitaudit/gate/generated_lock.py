"""`.gitaudit/generated.lock`: the mode and git blob id of each generated file, one to a line."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from gitaudit.git.diff import TreeEntry

_TITLE = "# Written by `gitaudit regen`. Each line: mode, blob id, path.\n"
_LINE = r"(?m)^(\d{6}) ([0-9a-f]{40,64}) (\S+)\r?$"


def parse_lock(data: bytes | None) -> dict[str, TreeEntry]:
    """Return the lock's entries by path. Lines of any other form are ignored."""
    rows = re.findall(_LINE, (data or b"").decode("utf-8-sig", "replace"))
    return {
        unquote(path, errors="surrogateescape"): TreeEntry(mode, blob) for mode, blob, path in rows
    }


def format_lock(entries: Mapping[str, TreeEntry]) -> bytes:
    # Git merges changes to two lines without a conflict only if another line stands between them.
    lines = (
        f"\n{entry.mode} {entry.id} {quote(path, safe='/@+=,()[]', errors='surrogateescape')}\n"
        for path, entry in sorted(entries.items())
    )
    return (_TITLE + "".join(lines)).encode()
