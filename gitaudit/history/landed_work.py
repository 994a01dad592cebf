"""Says what an iteration's commit holds of its work. A squash holds others' too, or none of it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gitaudit.config.config_toml import Config
from gitaudit.gate.added_entries import EntryFinder
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.git.commit import Commit
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.graph import commits_touching
from gitaudit.git.log import LoggedCommit, search_commits
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_without_specs
from gitaudit.history.footprint import Footprint
from gitaudit.history.query import records_in
from gitaudit.log.changed_files import files_changed_by
from gitaudit.proof.change_digest import own_changes
from gitaudit.proof.entry_record import title_in
from gitaudit.record import Record
from gitaudit.tasks import Task
from gitaudit.trailers import parse_records, quotes_records

_COMMITS_KEPT = 8
_TITLE_QUOTED = 30
"""How much of a title even a shortened subject holds."""


class _Logged(NamedTuple):
    """A finished task, as its log entry tells it."""

    record: Record
    title: str
    files: set[str]


class LandedWork:
    def __init__(self, repo: Repo, store: BlobCache, config: Config) -> None:
        self._repo = repo
        self._trees = store.trees
        self._entries = EntryFinder(store)
        self._config = config
        self.records_in = lru_cache(_COMMITS_KEPT)(self._read_records)
        self._tasks_at = lru_cache(_COMMITS_KEPT)(self._read_tasks)
        self._changes = lru_cache(_COMMITS_KEPT)(self._read_changes)
        self._logged = lru_cache(_COMMITS_KEPT)(self._read_logged)

    def parent(self, commit: str) -> str | None:
        """Return the first parent, unless a shallow clone ends here."""
        parents = self._repo.objects.commit(commit).parents
        return parents[0] if parents and self._repo.objects.read(parents[0]) else None

    def task_at(self, commit: str, record: Record) -> Task | None:
        return self._tasks_at(commit, record.source).get(record.task) if record.source else None

    def footprint(self, commit: str, record: Record) -> Footprint:
        """Return the task's lines. In a squash, go by the files that it alone changed, if any."""
        changes = own_changes(self._changes(commit), self._config, record.source)
        logged = {} if is_own(self._repo.objects.commit(commit), record) else self._logged(commit)
        is_shared = False
        if own := logged.get(record.address):
            alone = own.files.difference(
                *(each.files for each in logged.values() if each is not own)
            )
            changes = [change for change in changes if change.path in (alone or own.files)]
            is_shared = not alone
        return Footprint(self._repo, self._trees, changes, is_shared=is_shared)

    def restorations(self, commit: str, record: Record, tip: str) -> Iterator[str]:
        """Yield the later commits that brought the task's code back, until an agent redid it."""
        footprint = self.footprint(commit, record)
        if not footprint.share_in(tip):
            return
        for later in commits_touching(self._repo, [tip, f"^{commit}"], footprint.paths):
            parent, *merged = self._repo.objects.commit(later).parents or [None]
            if merged or not parent or footprint.share_in(later) <= footprint.share_in(parent):
                continue
            brought = {each.task for each in self.records_in(later) if each.status == "done"}
            if record.task in brought:
                return
            before, after = self.task_at(parent, record), self.task_at(later, record)
            if brought or (after and after.marks and after.state != "done"):
                continue
            ticks_it = bool(before and before.marks and before.state != "done")
            if footprint.is_restored_by(later, parent, ticks_it=ticks_it):
                yield later

    def is_named_by(self, revert: LoggedCommit, commit: str, record: Record) -> bool:
        """Return whether a revert quotes the task's subject, and takes some of its lines away."""
        parent, task = self.parent(revert.id), self.task_at(commit, record)
        if not (parent and task):
            return False
        subject = revert.message.partition("\n")[0].casefold()
        if task.title[:_TITLE_QUOTED].casefold() not in subject:
            return False
        footprint = self.footprint(commit, record)
        return footprint.share_in(revert.id) < footprint.share_in(parent)

    def is_left_out(self, commit: str, record: Record) -> bool:
        """Return whether `commit` is a squash of a branch that had undone the task."""
        squash = self._repo.objects.commit(commit)
        if is_own(squash, record) or not (task := self.task_at(commit, record)):
            return False
        is_open = bool(task.marks) and task.state == "open"
        lists_its_revert = re.search(rf'Revert ".*\b{re.escape(record.task)}\b', squash.message)
        if is_open and lists_its_revert:
            return True
        # A lost tick proves nothing by itself, and nor does a revert that may have been reverted.
        logged = self._logged(commit) if is_open or lists_its_revert else {}
        own = logged.get(record.address)
        if not own or own.title != task.title:
            return False
        missing = own.files - {change.path for change in self._changes(commit)}
        if any(" " not in name for name in missing):  # not the "and 3 more" of a long list
            return True
        if is_open:
            return self._has_the_branchs_ticks(commit, record)
        return own is not next(each for each in logged.values() if each.record.task == record.task)

    def _has_the_branchs_ticks(self, squash: str, record: Record) -> bool:
        """Return whether a squash took the list from its branch, with no chance of a conflict."""
        first = [each for each in self.records_in(squash) if each.run == record.run][-1]
        base = self._repo.resolve(first.parent) if first.parent else None
        parent = self.parent(squash)
        if not (base and parent and (path := record.source)):
            return False
        at_base, before, after = (self._trees.entry(each, path) for each in (base, parent, squash))
        has_code = own_changes(self._changes(squash), self._config, path)
        return at_base == before and (before != after or not has_code)

    def _read_tasks(self, commit: str, path: str) -> dict[str, Task]:
        return {task.id: task for task in tasks_without_specs(self._repo, commit, path).tasks}

    def _read_changes(self, commit: str) -> list[FileChange]:
        parent = self.parent(commit)
        return tree_changes(self._repo, parent, commit) if parent else []

    def _read_records(self, commit: str) -> list[Record]:
        """Return the records that a commit brings, newest first."""
        [(_, found)] = records_in(self._repo, search_commits(self._repo, [commit], walk=False))
        return [each.record for each in found]

    def _read_logged(self, commit: str) -> dict[str, _Logged]:
        """Return the finished tasks that a commit brings, newest first, by address."""
        logged = {}
        for record in self.records_in(commit) if self.parent(commit) else ():
            if record.status == "done":
                entry = self._entries.entry_of(commit, record, self._config.log)
                files = files_changed_by(record, entry.encode())
                logged[record.address] = _Logged(record, title_in(entry, record), files)
        return logged


def is_own(commit: Commit | LoggedCommit, record: Record) -> bool:
    """Return whether a commit is the iteration's own, or a copy of that."""
    held = [each.address for each in parse_records(commit.message).records]
    return held == [record.address] and not quotes_records(commit.message, commit.parents)
