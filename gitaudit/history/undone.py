"""The one answer to whether a finished task's work still stands on a branch.

A revert's message names a commit, and `gitaudit revert` also logs the iteration. Where neither
is left, the task list tells: a revert takes the task's tick away with its code. A tick alone
proves nothing, since a conflict or a new list loses ticks too.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from gitaudit.gate.added_entries import EntryFinder
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
from gitaudit.git.commit import Commit
from gitaudit.git.diff import tree_changes
from gitaudit.git.log import LoggedCommit, search_commits
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import edits_of_list, tasks_without_specs
from gitaudit.history.logged_reverts import LoggedReverts
from gitaudit.history.overlap import CodeChange, read_code_change
from gitaudit.history.query import records_in
from gitaudit.history.reverts import read_reverts
from gitaudit.history.ticks import TickChange, tick_changes
from gitaudit.log.changed_files import files_changed_by
from gitaudit.proof.entry_record import title_in
from gitaudit.record import Record
from gitaudit.tasks import Task
from gitaudit.trailers import parse_records, quotes_records

_COMMITS_KEPT = 8


class Undone:
    def __init__(self, repo: Repo, tip: str, after: str) -> None:
        """Read what `tip` reaches and `after` does not. Ask only about `after` or later commits."""
        self._repo = repo
        self._tip = tip
        self._after = after
        store = BlobCache(repo)
        self._trees = store.trees
        self._entries = EntryFinder(store)
        self._config = Policies(store).at(tip).config
        self._reverts = read_reverts(repo, tip, after)
        self._logged = LoggedReverts(repo, tip)
        self._ticks_in = cache(self._read_ticks)
        self._tasks_at = lru_cache(_COMMITS_KEPT)(self._read_tasks)
        self._code = lru_cache(_COMMITS_KEPT)(self._read_code)
        self._records_in = lru_cache(_COMMITS_KEPT)(self._read_records)

    def why(self, commit: str, record: Record, *, is_original: bool = False) -> str | None:
        """Return the text that undid a done iteration in `commit`, or None if its work stands.

        `is_original` spares reading a commit that is known to be the agent's own.
        """
        why = self._undid(commit, record, is_original)
        if why and (again := self._landed_again(commit, record)):
            return self._undid(again, record, is_original=False)
        return why

    def _undid(self, commit: str, record: Record, is_original: bool) -> str | None:
        revert = self._reverts.revert_of(commit)
        if revert and not self._spares(revert, commit, record):
            return revert.message
        return (
            self._log_entry(commit, record)
            or self._reopened_with_its_code(commit, record)
            or (None if is_original else self._left_out_of_squash(commit, record))
        )

    def _spares(self, revert: LoggedCommit, commit: str, record: Record) -> bool:
        """Return whether the revert of a squash or a merge reopened only its other tasks."""
        if not (path := record.source):
            return False
        ticks = (tick for ticks in self._ticks_in(path).values() for tick in ticks)
        if not any(tick.commit.id == revert.id and not tick.is_done for tick in ticks):
            return False
        task = self._tasks_at(revert.id, path).get(record.task)
        if not task or task.state != "done":
            return False
        is_squash = not _is_own(self._repo.objects.commit(commit), record)
        return is_squash or not self._code(revert.id, path).undoes(self._code(commit, path))

    def _log_entry(self, commit: str, record: Record) -> str | None:
        entry = self._logged.entry_for(record)
        if not entry or self._reverts.is_restored(commit):
            return None
        parent = self._parent(commit)
        is_older = parent and LoggedReverts(self._repo, parent).entry_for(record) == entry
        return None if is_older else entry

    def _reopened_with_its_code(self, commit: str, record: Record) -> str | None:
        if not (path := record.source):
            return None
        for tick in self._ticks_in(path).get(record.task, ()):
            if tick.is_done or self._reverts.revert_of(tick.commit.id):
                continue
            task = self._tasks_at(commit, path).get(record.task)
            if not (task and task.title == tick.title and self._is_before(commit, tick.commit.id)):
                continue
            if self._code(tick.commit.id, path).undoes(self._code(commit, path)):
                return tick.commit.message
        return None

    def _left_out_of_squash(self, commit: str, record: Record) -> str | None:
        squash = self._repo.objects.commit(commit)
        if not (path := record.source) or _is_own(squash, record):
            return None
        task = self._tasks_at(commit, path).get(record.task)
        if not (task and task.marks and task.state == "open"):
            return None
        lists_its_revert = re.search(rf'Revert ".*\b{re.escape(record.task)}\b', squash.message)
        if lists_its_revert or self._lacks_the_work(commit, record, task, path):
            return f"It was undone before its branch was squashed into {commit[:12]}."
        return None

    def _lacks_the_work(self, squash: str, record: Record, task: Task, path: str) -> bool:
        """Return whether more than a lost tick says that an open task's work is not in a squash."""
        # A report's copy of a record is compacted, and would match no entry.
        whole = (each for each in self._records_in(squash) if each.address == record.address)
        entry = self._entries.entry_of(squash, next(whole, record), self._config.log)
        parent = self._parent(squash)
        if not parent or task.title != title_in(entry, record):
            return False
        changed = {file.path for file in tree_changes(self._repo, parent, squash)}
        missing = files_changed_by(record, entry.encode()) - changed
        if any(" " not in name for name in missing):  # not the "and 3 more" of a long list
            return True
        return self._has_the_branchs_ticks(squash, parent, record, path)

    def _has_the_branchs_ticks(self, squash: str, parent: str, record: Record, path: str) -> bool:
        """Return whether a squash took the list from its branch, with no chance of a conflict."""
        run = [each for each in self._records_in(squash) if each.run == record.run]
        base = self._repo.resolve(run[-1].parent) if run and run[-1].parent else None
        if not base:
            return False
        at_base, before, after = (self._trees.entry(each, path) for each in (base, parent, squash))
        return at_base == before and (before != after or not self._code(squash, path).files)

    def _landed_again(self, commit: str, record: Record) -> str | None:
        """Return the newest later copy of the work, as a cherry-pick or a second squash makes."""
        newest = commit
        for copy in self._copies(commit, record):
            if self._is_before(newest, copy):
                newest = copy
        return None if newest == commit else newest

    def _copies(self, commit: str, record: Record) -> Iterator[str]:
        naming = list(search_commits(self._repo, [self._tip, f"^{commit}"], [record.run]))
        yield from (each.id for each in naming if _is_own(each, record))
        if not (path := record.source):
            return
        quoting = [each for each in naming if quotes_records(each.message, each.parents)]
        ticks = tick_changes(self._repo, self._config, path, quoting)
        for tick in (*ticks, *self._ticks_in(path).get(record.task, ())):
            copy = tick.commit.id
            if not (tick.is_done and tick.task == record.task and self._is_before(commit, copy)):
                continue
            is_redone = any(each.task == record.task for each in self._records_in(copy))
            if not is_redone and self._code(copy, path).repeats(self._code(commit, path)):
                yield copy

    def _is_before(self, commit: str, later: str) -> bool:
        return commit != later and self._repo.is_ancestor(commit, later)

    def _parent(self, commit: str) -> str | None:
        parents = self._repo.objects.commit(commit).parents
        return parents[0] if parents and self._repo.objects.read(parents[0]) else None

    def _read_ticks(self, path: str) -> dict[str, list[TickChange]]:
        """Return, by task, what people's commits did to its tick."""
        edits = edits_of_list(self._repo, self._tip, path, after=self._after)
        commits = {commit.id: commit for commit in (*edits, *self._reverts.in_squashes)}
        by_task: dict[str, list[TickChange]] = {}
        for tick in tick_changes(self._repo, self._config, path, list(commits.values())):
            by_task.setdefault(tick.task, []).append(tick)
        return by_task

    def _read_tasks(self, commit: str, path: str) -> dict[str, Task]:
        return {task.id: task for task in tasks_without_specs(self._repo, commit, path).tasks}

    def _read_code(self, commit: str, path: str) -> CodeChange:
        return read_code_change(self._repo, self._config, path, commit)

    def _read_records(self, commit: str) -> list[Record]:
        """Return the records that a commit brings, newest first."""
        [(_, found)] = records_in(self._repo, search_commits(self._repo, [commit], walk=False))
        return [each.record for each in found]


def _is_own(commit: Commit | LoggedCommit, record: Record) -> bool:
    """Return whether a commit is the iteration's own, or a copy of that."""
    held = [each.address for each in parse_records(commit.message).records]
    return held == [record.address] and not quotes_records(commit.message, commit.parents)
