"""Merges two logs by whole entries."""

from collections.abc import Callable, Iterable

from gitaudit.config import LogConfig
from gitaudit.ledger.files import insert_text
from gitaudit.ledger.growth import in_order
from gitaudit.ledger.layout import Layout, divide, heading_of, saved_like

MergeLines = Callable[[bytes, bytes, bytes], bytes]


def merge_logs(
    base: bytes, ours: bytes, theirs: bytes, config: LogConfig, merge_header: MergeLines
) -> bytes:
    """Our log, less what they took out of it, with their new entries at the growing end."""
    old, mine, other = (divide(text, config) for text in (base, ours, theirs))
    my_edits, their_edits = (_edits(old, side, config) for side in (mine, other))
    replaced: dict[bytes, bytes | None] = {}
    for entry, their_version in their_edits.items():
        my_version = my_edits.get(entry, entry)
        if my_version and their_version:
            replaced[my_version] = _merge_lines(entry, my_version, their_version, at_top=False)
        elif my_version == entry:
            replaced[entry] = None
    edited = [version for entry, version in their_edits.items() if my_edits.get(entry, entry)]
    placed = {*old.entries, *mine.entries, *edited}
    arriving = [entry for entry in other.entries if entry not in placed]
    merged = Layout(
        merge_header(old.header, mine.header, other.header) if config.header_ends else b"",
        _merge_lines(old.preamble, mine.preamble, other.preamble, at_top=config.grows == "top"),
        [kept for entry in mine.entries if (kept := replaced.get(entry, entry))],
    )
    # Our bytes stay as they are where they can, so that a rebased commit is a plain append.
    text = ours if merged == mine else saved_like(ours, merged.text())
    return insert_text(text, b"\n\n".join(arriving) + b"\n", config) if arriving else text


def _edits(old: Layout, side: Layout, config: LogConfig) -> dict[bytes, bytes | None]:
    """What became of each old entry that a side no longer has: its new wording, or None.

    Two entries of one second can share a heading. So an edit must also hold the old lines,
    or stand among old entries, where no new one could.
    """
    old_entries, entries = set(old.entries), side.entries[:: -1 if config.grows == "top" else 1]
    last_old = max((at for at, entry in enumerate(entries) if entry in old_entries), default=0)
    candidates: dict[bytes, list[tuple[int, bytes]]] = {}
    for at, entry in enumerate(entries):
        if entry not in old_entries:
            candidates.setdefault(heading_of(entry), []).append((at, entry))
    edits: dict[bytes, bytes | None] = dict.fromkeys(sorted(old_entries - set(entries)))
    for entry in edits:
        for at, candidate in (alike := candidates.get(heading_of(entry), [])):
            if at < last_old or in_order(entry.split(b"\n"), candidate.split(b"\n")):
                edits[entry] = candidate
                alike.remove((at, candidate))
                break
    return edits


def _merge_lines(base: bytes, ours: bytes, theirs: bytes, at_top: bool) -> bytes:
    """Both sides' lines. Unlike a union merge, a line that both added is kept twice."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    from difflib import SequenceMatcher

    old = base.split(b"\n") if base else []
    inserted: list[list[list[bytes]]] = [[] for _ in range(len(old) + 1)]
    dropped: set[int] = set()
    for side in (theirs, ours) if at_top else (ours, theirs):
        lines = side.split(b"\n")
        if lines[: len(old)] == old:
            edits: Iterable[tuple[str, int, int, int, int]] = [
                ("insert", len(old), len(old), len(old), len(lines))
            ]
        else:
            edits = SequenceMatcher(None, old, lines).get_opcodes()
        for kind, start, end, first, last in edits:
            if kind != "equal":
                dropped.update(range(start, end))
                if lines[first:last] not in inserted[start]:
                    inserted[start].append(lines[first:last])
    merged = []
    for position, runs in enumerate(inserted):
        merged += [line for run in runs for line in run]
        if position < len(old) and position not in dropped:
            merged.append(old[position])
    return b"\n".join(merged)
