"""Finds the signed entries that a commit adds to the log, and the records in them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.git.diff import REGULAR_MODES, FileChange, TreeEntry
from gitaudit.git.trees import FOLDER_MODE
from gitaudit.log.changed_files import iteration_mark
from gitaudit.log.entries import RECORD_BULLET, SIGNATURE_BULLET, parse_entry
from gitaudit.log.layout import (
    divide,
    earliest_archive_name,
    for_archive,
    is_archive,
    is_log_file,
    normalise,
)
from gitaudit.proof.entry_record import record_in, title_in
from gitaudit.proof.signed_entry import SignedEntry, split_signature
from gitaudit.record import Record
from gitaudit.signing.verdict import Verdict
from gitaudit.util.errors import LimitError

_ARCHIVES_KEPT = 8
_MARKS = (RECORD_BULLET.encode(), SIGNATURE_BULLET.encode())


class EntryRecord(NamedTuple):
    """A record as its log entry gives it."""

    record: Record
    title: str
    signature: Verdict
    """Good only if an agent's key signed this very entry, for this repository."""


class EntryFinder:
    """Finds the entries with a signature or a record that a commit has, and no parent has."""

    def __init__(self, store: BlobCache) -> None:
        self._store = store
        self._archive = lru_cache(_ARCHIVES_KEPT)(lambda file: normalise(store.read(file)))

    def added(
        self, parents: Sequence[str], diffs: Sequence[list[FileChange]], log: LogConfig
    ) -> list[SignedEntry]:
        """Return a commit's new entries, given its diff from each parent."""
        changes = [[file for file in diff if is_log_file(file.path, log)] for diff in diffs]
        if not all(changes):
            return []
        added = list(_added(self._store, changes[0], log))
        for files in changes[1:]:
            if added:
                also_new = set(_added(self._store, files, log))
                added = [entry for entry in added if entry in also_new]
        for parent in parents:
            if added:
                added = self._not_archived(parent, added, log)
        return added

    def without_copies(
        self, parents: Sequence[str], records: Sequence[Record], log: LogConfig
    ) -> tuple[Record, ...]:
        """Return those of a commit's records for which no parent's log has an entry yet."""
        return tuple(
            record
            for record in records
            if not any(self._text_with(parent, record, log) for parent in parents)
        )

    def entry_of(self, commit: str, record: Record, log: LogConfig) -> str:
        """Return the entry in a commit's log that holds this very record, or nothing."""
        entries = divide(self._text_with(commit, record, log), for_archive(log)).entries
        mark = iteration_mark(record)
        alike = (entry.decode(errors="replace") for entry in entries if mark in entry)
        return next((entry for entry in alike if record_in(entry) == record), "")

    def _text_with(self, commit: str, record: Record, log: LogConfig) -> bytes:
        """Return the commit's log, or the archive, that has an iteration's entry, if one does."""
        current = self._store.trees.file(commit, log.path)
        files = [current, *_archives_since(self._store, commit, log, record.started)]
        with suppress(LimitError):  # `log-append-only` has named that commit
            texts = map(self._archive, filter(None, files))
            return next((text for text in texts if iteration_mark(record) in text), b"")
        return b""

    def _not_archived(
        self, commit: str, entries: list[SignedEntry], log: LogConfig
    ) -> list[SignedEntry]:
        """Return the entries that the commit's archives lack. Only those late enough are read."""
        oldest = min(parse_entry(entry.text).time or 0 for entry in entries)
        for file in _archives_since(self._store, commit, log, oldest):
            entries = [entry for entry in entries if entry.text not in self._archive(file)]
        return entries


def _archives_since(store: BlobCache, commit: str, log: LogConfig, time: float) -> list[TreeEntry]:
    """Return those of a commit's archives that can hold an entry of this time, or a later one."""
    folder = store.trees.entry(commit, log.archive)
    if folder is None or folder.mode != FOLDER_MODE:
        return []
    first = earliest_archive_name(time)
    return [
        file
        for name, file in store.trees.children(folder.id).items()
        if name >= first and file.mode in REGULAR_MODES and is_archive(f"{log.archive}/{name}", log)
    ]


def read_records(entries: Sequence[SignedEntry]) -> Iterator[tuple[SignedEntry, Record, str]]:
    """Yield each entry that holds a record, with that record and its task's title."""
    for entry in entries:
        text = entry.text.decode(errors="replace")
        if record := record_in(text):
            yield entry, record, title_in(text, record)


def _added(store: BlobCache, files: list[FileChange], log: LogConfig) -> Iterator[SignedEntry]:
    try:
        olds = [normalise(store.read(file.old)) for file in files]
        news = [normalise(store.read(file.new)) for file in files]
    except LimitError:  # `log-append-only` names the commit, and none of its entries counts
        return
    for old, new in zip(olds, news, strict=True):
        text = new.removeprefix(old)
        if not any(mark in text for mark in _MARKS):
            continue
        for block in dict.fromkeys(divide(text, for_archive(log)).entries):
            entry = split_signature(block)
            has_mark = any(mark in block for mark in _MARKS)
            if has_mark and not _is_old(entry, olds, news):
                yield entry


def _is_old(entry: SignedEntry, olds: list[bytes], news: list[bytes]) -> bool:
    """Return whether it was there before, even in other words: another rule refuses an edit."""
    if any(entry.text in old for old in olds):
        return True
    signature = entry.signature.encode()
    before = sum(old.count(signature) for old in olds)
    return bool(signature) and before >= sum(new.count(signature) for new in news)
