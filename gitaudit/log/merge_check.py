"""Finds entries that a merge of logs lost, moved or inserted."""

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
    """Return what is wrong with `result` as a merge of `parents`, if anything.

    What one side removed from the base may be missing: that side's own commit is judged for it.
    """
    sides = [_blocks(text, config) for text in parents]
    merged = _blocks(result, config)
    in_base = {block for text in bases for block in _blocks(text, config)}
    in_sides = [set(side) for side in sides]
    in_merge = set(merged)
    known = set().union(*in_sides)
    removed = {block for block in in_base if not all(block in side for side in in_sides)}
    expected = dict.fromkeys(block for side in sides for block in side if block not in removed)
    absent = [block for block in expected if block not in in_merge]
    if absent:
        in_archives = archived()
        absent = [block for block in absent if block not in in_archives]
    new_blocks = [block for block in merged if block not in known]
    grows_anywhere = config.grows == "anywhere"
    combined_blocks = set()
    for block in absent:
        combined = _combined_with(block, new_blocks, absent, removed, grows_anywhere, merged[-1:])
        if combined is None:
            return Fault("drops or changes an entry", block)
        combined_blocks.add(combined)
    if moved := _out_of_order(sides, merged, in_base):
        return Fault("puts entries in another order", moved)
    own = [block for block in new_blocks if block not in combined_blocks]
    if own and not grows_anywhere and merged[-len(own) :] != own:
        return Fault("inserts text between old entries", own[0])
    return None


def _combined_with(
    block: bytes,
    new_blocks: list[bytes],
    absent: list[bytes],
    old: set[bytes],
    grows_anywhere: bool,
    newest: list[bytes],
) -> bytes | None:
    """Return the block of the merge that holds `block` with another side's version of it.

    The merge may add its own lines to the end of its newest block, or anywhere if the log may.
    """
    heading = heading_of(block)
    versions = [_lines(other) for other in absent if heading_of(other) == heading]
    old_lines = {line for other in old if heading_of(other) == heading for line in _lines(other)}
    removed = {line for line in old_lines if not all(line in version for version in versions)}
    expected = [line for line in _lines(block) if line not in removed]
    known = {line for version in versions for line in version}
    for candidate in new_blocks:
        lines = _lines(candidate)
        if heading_of(candidate) == heading and in_order(expected, lines):
            while candidate in newest and lines and lines[-1] not in known:
                lines.pop()
            if grows_anywhere or known.issuperset(lines):
                return candidate
    return None


def missing_from(blocks: Sequence[bytes], others: Sequence[bytes]) -> list[bytes]:
    """Return the blocks that `others` holds neither as they are nor with lines added."""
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
    """Return an entry that the merge holds out of its side's order.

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
    """Return the first block that the merge holds too early, unless it is one of `copies`."""
    ahead = iter(merged)
    passed = set()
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
