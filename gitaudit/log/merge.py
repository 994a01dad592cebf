"""The merge driver for the log and its archives, which merges by whole entries."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from gitaudit.config.config_toml import LogConfig
from gitaudit.git.diff import merge_text
from gitaudit.git.merging import is_merging_default_branch
from gitaudit.git.repo import Repo
from gitaudit.log.growth import in_order
from gitaudit.log.layout import Layout, divide, for_archive, heading_of, oldest_first, saved_like
from gitaudit.log.rotation import insert_text

MergeLines = Callable[[bytes, bytes, bytes], bytes]


def merge_files(repo: Repo, log: LogConfig, base: str, ours: str, theirs: str, path: str) -> bool:
    """Merge git's three temporary files into `ours`, and return whether that was clean.

    Only an editable header can conflict.
    """
    clean = True
    # The default branch's entries go first, so that a squash onto it will only append.
    theirs_first = is_merging_default_branch(repo)

    def merge_header(old: bytes, first: bytes, second: bytes) -> bytes:
        nonlocal clean
        mine, other = (second, first) if theirs_first else (first, second)
        text, clean = merge_text(repo, old, mine, other)
        return text

    config = log if path == log.path else for_archive(log)
    old, mine, other = (Path(file).read_bytes() for file in (base, ours, theirs))
    first, second = (other, mine) if theirs_first else (mine, other)
    Path(ours).write_bytes(merge_logs(old, first, second, config, merge_header))
    return clean


def merge_logs(
    base: bytes, ours: bytes, theirs: bytes, config: LogConfig, merge_header: MergeLines
) -> bytes:
    """Return our log without what they removed, and with their new entries at the growing end."""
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
    anchors = {their_edits.get(entry, entry): my_edits.get(entry, entry) for entry in old.entries}
    before, arriving = _place_new_entries(oldest_first(other.entries, config), placed, anchors)
    entries: list[bytes] = []
    for entry in oldest_first(mine.entries, config):
        entries += filter(None, [*before.pop(entry, ()), replaced.get(entry, entry)])
    merged = Layout(
        merge_header(old.header, mine.header, other.header) if config.header_ends else b"",
        _merge_lines(old.preamble, mine.preamble, other.preamble, at_top=config.grows == "top"),
        oldest_first(entries, config),
    )
    # Our bytes stay as they are where they can, so that a rebased commit is a plain append.
    text = ours if merged == mine else saved_like(ours, merged.text())
    addition = b"\n\n".join(oldest_first(arriving, config))
    return insert_text(text, addition + b"\n", config) if addition else text


def _place_new_entries(
    theirs: list[bytes], placed: set[bytes | None], anchors: Mapping[bytes | None, bytes | None]
) -> tuple[dict[bytes, list[bytes]], list[bytes]]:
    """Return their new entries: those before each old entry, and those after the last.

    `anchors` maps their version of each old entry to ours.
    """
    before: dict[bytes, list[bytes]] = {}
    waiting: list[bytes] = []
    for entry in theirs:
        if entry not in placed:
            waiting.append(entry)
        elif anchor := anchors.get(entry):
            before.setdefault(anchor, []).extend(waiting)
            waiting = []
    return before, waiting


def _edits(old: Layout, side: Layout, config: LogConfig) -> dict[bytes, bytes | None]:
    """Map each old entry that a side no longer has to its new wording, or to None.

    Two entries of one second can share a heading. So an edit must also hold the old lines,
    or stand in the old one's place among old entries.
    """
    entries = oldest_first(side.entries, config)
    kept = set(old.entries).intersection(entries)
    candidates: dict[bytes, list[tuple[bytes, bytes | None]]] = {}
    for entry, before in _not_kept(entries, kept):
        candidates.setdefault(heading_of(entry), []).append((entry, before))
    edits: dict[bytes, bytes | None] = {}
    for entry, place in dict(_not_kept(oldest_first(old.entries, config), kept)).items():
        edits[entry] = None
        alike = candidates.get(heading_of(entry), [])
        for candidate, before in alike:
            if (place and place == before) or in_order(entry.split(b"\n"), candidate.split(b"\n")):
                edits[entry] = candidate
                alike.remove((candidate, before))
                break
    return edits


def _not_kept(entries: list[bytes], kept: set[bytes]) -> list[tuple[bytes, bytes | None]]:
    """Return the entries that are not kept, each with the next one that is."""
    others = []
    following = None
    for entry in reversed(entries):
        if entry in kept:
            following = entry
        else:
            others.append((entry, following))
    return others[::-1]


def _merge_lines(base: bytes, ours: bytes, theirs: bytes, at_top: bool) -> bytes:
    """Return both sides' lines. Unlike in a union merge, a line that both added is kept twice."""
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
