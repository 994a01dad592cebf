"""Merges logs by whole entries, and finds what a merge lost, moved or slipped in."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

from gitaudit.config import LogConfig
from gitaudit.ledger.files import insert_text
from gitaudit.ledger.growth import in_order
from gitaudit.ledger.layout import Layout, divide, first_entry, saved_like

MergeLines = Callable[[bytes, bytes, bytes], bytes]


class Fault(NamedTuple):
    what: str
    block: bytes


def merge_logs(
    base: bytes, ours: bytes, theirs: bytes, config: LogConfig, merge_header: MergeLines
) -> bytes:
    """Our log, less what they took out of it, with their new entries at the growing end."""
    old, mine, other = (divide(text, config) for text in (base, ours, theirs))
    old_entries, my_entries, other_entries = set(old.entries), set(mine.entries), set(other.entries)
    arriving = [
        entry for entry in other.entries if entry not in old_entries and entry not in my_entries
    ]
    changed = [entry for entry in mine.entries if entry not in old_entries]
    replaced: dict[bytes, bytes | None] = {}
    for entry in (entry for entry in old.entries if entry not in other_entries):
        # An entry that they reworded or lengthened keeps its place; one that they rotated leaves.
        their_version = _version_of(entry, arriving)
        my_version = entry if entry in my_entries else _version_of(entry, changed)
        if my_version and their_version:
            arriving.remove(their_version)
            replaced[my_version] = _merge_lines(entry, my_version, their_version, at_top=False)
        elif my_version == entry:
            replaced[entry] = None
    merged = Layout(
        merge_header(old.header, mine.header, other.header) if config.header_ends else b"",
        _merge_lines(old.preamble, mine.preamble, other.preamble, at_top=config.grows == "top"),
        [kept for entry in mine.entries if (kept := replaced.get(entry, entry))],
    )
    # Our bytes stay as they are where they can, so that a rebased commit is a plain append.
    kept_text = ours if merged == mine else saved_like(ours, merged.text())
    return insert_text(kept_text, b"\n\n".join(arriving) + b"\n", config) if arriving else kept_text


def _version_of(entry: bytes, candidates: list[bytes]) -> bytes | None:
    """The candidate that is an edit of `entry`. Two entries of one second can share a heading."""
    lines = entry.split(b"\n")
    for candidate in candidates:
        if _heading(candidate) == lines[0] and in_order(lines, candidate.split(b"\n")):
            return candidate
    return None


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


def merge_fault(
    bases: Sequence[bytes],
    parents: Sequence[bytes],
    result: bytes,
    config: LogConfig,
    archived: Callable[[], Container[bytes]],
) -> Fault | None:
    """What is wrong with `result` as a merge of `parents`, if anything.

    What one side took out of the base need not be there: that side's own commit answers for it.
    """
    sides = [_oldest_first(text, config) for text in parents]
    merged = _oldest_first(result, config)
    in_base = {block for text in bases for block in _oldest_first(text, config)}
    in_sides = [set(side) for side in sides]
    in_merge, known = set(merged), set().union(*in_sides)
    taken_out = {block for block in in_base if not all(block in side for side in in_sides)}
    due = dict.fromkeys(block for side in sides for block in side if block not in taken_out)
    absent = [block for block in due if block not in in_merge]
    if absent:
        in_archives = archived()
        absent = [block for block in absent if block not in in_archives]
    novel = [block for block in merged if block not in known]
    free = config.grows == "anywhere"
    blends = set()
    for block in absent:
        blend = _blend_of(block, novel, absent, taken_out, merged[-1:] if not free else novel)
        if blend is None:
            return Fault("drops or changes an entry", block)
        blends.add(blend)
    if moved := _out_of_order(sides, merged):
        return Fault("puts entries in another order", moved)
    own = [block for block in novel if block not in blends]
    if own and not free and merged[-len(own) :] != own:
        return Fault("inserts text between old entries", own[0])
    return None


def _blend_of(
    block: bytes, novel: list[bytes], absent: list[bytes], old: set[bytes], open_ended: list[bytes]
) -> bytes | None:
    """The block of the merge that holds `block`, joined with another side's version of it."""
    heading = _heading(block)
    versions = [_lines(other) for other in absent if _heading(other) == heading]
    old_lines = {line for other in old if _heading(other) == heading for line in _lines(other)}
    taken_out = {line for line in old_lines if not all(line in version for version in versions)}
    due = [line for line in _lines(block) if line not in taken_out]
    known = {line for version in versions for line in version}
    for candidate in novel:
        lines = _lines(candidate)
        if _heading(candidate) == heading and in_order(due, lines):
            last_known = max((at for at, line in enumerate(lines) if line in known), default=0)
            if known.issuperset(lines) or (
                candidate in open_ended
                and (open_ended is novel or known.issuperset(lines[:last_known]))
            ):
                return candidate
    return None


def missing_from(blocks: Sequence[bytes], others: Sequence[bytes]) -> list[bytes]:
    """The blocks that `others` holds neither as they are nor with lines added."""
    present = set(others)
    by_heading: dict[bytes, list[bytes]] = {}
    for other in others:
        by_heading.setdefault(_heading(other), []).append(other)
    return [
        block
        for block in blocks
        if block not in present
        and not any(
            in_order(_lines(block), _lines(other)) for other in by_heading.get(_heading(block), ())
        )
    ]


def _out_of_order(sides: list[list[bytes]], merged: list[bytes]) -> bytes | None:
    """An entry that stands out of its side's order. If the sides disagree, either order will do."""
    in_merge = set(merged)
    orders = [list(dict.fromkeys(block for block in side if block in in_merge)) for side in sides]
    shared = in_merge.intersection(*orders)
    sides_agree = len({tuple(block for block in order if block in shared) for order in orders}) == 1
    broken = [order for order in orders if not in_order(order, merged)]
    if not broken or (not sides_agree and len(broken) < len(orders)):
        return None
    remaining = iter(merged)
    return next(block for block in broken[0] if block not in remaining)


def _oldest_first(text: bytes, config: LogConfig) -> list[bytes]:
    layout = divide(text, config)
    if config.grows == "top":
        layout.entries.reverse()
    return layout.blocks


def _heading(block: bytes) -> bytes:
    """An entry's first line; nothing for the preamble."""
    line = block.partition(b"\n")[0]
    return line if first_entry(line) == 0 else b""


def _lines(block: bytes) -> list[bytes]:
    return [line for line in block.split(b"\n") if line.strip()]
