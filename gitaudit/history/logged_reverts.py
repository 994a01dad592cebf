"""Finds reverts by their log entries, which outlive the commit id in a revert's message."""

import re

from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
from gitaudit.git.diff import REGULAR_MODES
from gitaudit.git.repo import Repo
from gitaudit.log.entries import parse_entry
from gitaudit.log.layout import divide, earliest_archive_name, for_archive, is_archive
from gitaudit.record import Record

REVERTS_FIELD = "Reverts"
"""The field of a log entry that gives the address of the iteration that it undoes."""
_BULLET = f"\n- **{REVERTS_FIELD}**: "


class LoggedReverts:
    """The reverts in the log at one commit. Archives are read only as far back as is asked."""

    def __init__(self, repo: Repo, tip: str) -> None:
        self._store = BlobCache(repo)
        self._log = Policies(self._store).at(tip).config.log
        self._by_address: dict[str, str] = {}
        trees = self._store.trees
        self._read(self._store.read(trees.file(tip, self._log.path)))
        folder = trees.entry(tip, self._log.archive)
        is_folder = folder and not trees.file(tip, self._log.archive)
        files = trees.children(folder.id) if folder and is_folder else {}
        self._unread = sorted(
            (name, file)
            for name, file in files.items()
            if is_archive(f"{self._log.archive}/{name}", self._log) and file.mode in REGULAR_MODES
        )

    def entry_for(self, record: Record) -> str | None:
        """Return the text of the last entry that undid an iteration, or None if it still stands."""
        while self._unread and self._unread[-1][0] >= earliest_archive_name(record.started):
            _, file = self._unread.pop()
            self._read(self._store.read(file))
        return self._by_address.get(record.address)

    def _read(self, text: bytes) -> None:
        if _BULLET.encode() in text:
            found = {
                address: entry.text
                for entry in map(parse_entry, divide(text, for_archive(self._log)).entries)
                for address in re.findall(rf"{re.escape(_BULLET)}(\S+)", entry.text)
            }
            self._by_address = found | self._by_address  # the newer files were read first
