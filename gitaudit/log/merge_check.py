"""Finds what a merge of logs lost, moved or slipped in."""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.growth import in_order
from gitaudit.log.layout import divide, heading_of, oldest_first


class Fault(NamedTuple):
    what: str
    block: bytes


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
    sides = [_blocks(text, config) for text in parents]
    merged = _blocks(result, config)
    in_base = {block for text in bases for block in _blocks(text, config)}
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
        blend = _blend_of(block, novel, absent, taken_out, free, merged[-1:])
        if blend is None:
            return Fault("drops or changes an entry", block)
        blends.add(blend)
    if moved := _out_of_order(sides, merged, in_base):
        return Fault("puts entries in another order", moved)
    own = [block for block in novel if block not in blends]
    if own and not free and merged[-len(own) :] != own:
        return Fault("inserts text between old entries", own[0])
    return None


def _blend_of(
    block: bytes,
    novel: list[bytes],
    absent: list[bytes],
    old: set[bytes],
    free: bool,
    newest: list[bytes],
) -> bytes | None:
    """The block of the merge that holds `block`, joined with another side's version of it.

    The merge may add lines of its own to the end of its newest block, or anywhere if `free`.
    """
    heading = heading_of(block)
    versions = [_lines(other) for other in absent if heading_of(other) == heading]
    old_lines = {line for other in old if heading_of(other) == heading for line in _lines(other)}
    taken_out = {line for line in old_lines if not all(line in version for version in versions)}
    due = [line for line in _lines(block) if line not in taken_out]
    known = {line for version in versions for line in version}
    for candidate in novel:
        lines = _lines(candidate)
        if heading_of(candidate) == heading and in_order(due, lines):
            while candidate in newest and lines and lines[-1] not in known:
                lines.pop()
            if free or known.issuperset(lines):
                return candidate
    return None


def missing_from(blocks: Sequence[bytes], others: Sequence[bytes]) -> list[bytes]:
    """The blocks that `others` holds neither as they are nor with lines added."""
    present = set(others)
    by_heading: dict[bytes, list[bytes]] = {}
    for other in others:
        by_heading.setdefault(heading_of(other), []).append(other)
    return [
        block
        for block in blocks
        if block not in present
        and not any(
            in_order(_lines(block), _lines(other))
            for other in by_heading.get(heading_of(block), ())
        )
    ]


def _out_of_order(sides: list[list[bytes]], merged: list[bytes], old: set[bytes]) -> bytes | None:
    """An entry that stands out of its side's order.

    If the sides disagree, either order will do. An entry that every side added, as after a
    cherry-pick, may stand as early as any of them has it.
    """
    in_merge = set(merged)
    orders = [list(dict.fromkeys(block for block in side if block in in_merge)) for side in sides]
    broken = [order for order in orders if not in_order(order, merged)]
    if not broken:
        return None
    if len(broken) == len(orders):
        return _misplaced(broken[0], merged, copies=set())
    shared = in_merge.intersection(*orders)
    if len({tuple(block for block in order if block in shared) for order in orders}) > 1:
        return None
    old_headings = set(map(heading_of, old))
    copies = {block for block in shared if heading_of(block) not in old_headings}
    return next(filter(None, (_misplaced(order, merged, copies) for order in broken)), None)


def _misplaced(order: list[bytes], merged: list[bytes], copies: set[bytes]) -> bytes | None:
    """The first block that the merge holds too early, unless it is one of `copies`."""
    ahead, passed = iter(merged), set()
    for block in order:
        if block in copies and block in passed:
            continue
        for other in ahead:
            passed.add(other)
            if other == block:
                break
        else:
            return block
    return None


def _blocks(text: bytes, config: LogConfig) -> list[bytes]:
    layout = divide(text, config)
    return layout._replace(entries=oldest_first(layout.entries, config)).blocks


def _lines(block: bytes) -> list[bytes]:
    return [line for line in block.split(b"\n") if line.strip()]
