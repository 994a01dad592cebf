"""The one answer to whether a finished task's work still stands on a branch.

A revert's message names a commit, and `gitaudit revert` also logs the iteration. Where neither
is left, the task list tells: a revert takes the task's tick away with its code. A tick alone
proves nothing, since a conflict or a new list loses ticks too.
"""

from collections.abc import Iterator
from functools import cache

from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
from gitaudit.git.graph import commits_touching
from gitaudit.git.log import LoggedCommit, search_commits
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import edits_of_list
from gitaudit.history.landed_work import LandedWork, is_own
from gitaudit.history.logged_reverts import LoggedReverts
from gitaudit.history.reopenings import Reopening, find_reopenings
from gitaudit.history.reverts import read_reverts
from gitaudit.record import Record


class Undone:
    def __init__(self, repo: Repo, tip: str, after: str) -> None:
        """Read what `tip` reaches and `after` does not. Ask only about `after` or later commits."""
        self._repo = repo
        self._tip = tip
        self._after = after
        store = BlobCache(repo)
        self._work = LandedWork(repo, store, Policies(store).at(tip).config)
        self._reverts = read_reverts(repo, tip, after)
        self._unnamed = self._reverts.perhaps_also_undone(after)
        self._logged = LoggedReverts(repo, tip)
        self._reopenings_in = cache(self._read_reopenings)

    def why(self, commit: str, record: Record, *, is_original: bool = False) -> str | None:
        """Return the text that undid a done iteration in `commit`, or None if its work stands.

        `is_original` spares reading a commit that is known to be the agent's own.
        """
        why = self._undid(commit, commit, record)
        if not (why or is_original) and self._work.is_left_out(commit, record):
            why = f"It was undone before its branch was squashed into {commit[:12]}."
        if why and (again := self._landed_again(commit, record)):
            return self._undid(again, commit, record)
        return why

    def left_its_tick(self, commit: str, record: Record) -> bool:
        """Return whether a revert left the task ticked, and nobody has reopened it since."""
        revert = self._revert_of(commit, commit, record)
        task = self._work.task_at(revert.id, record) if revert else None
        if not (revert and record.source and task and task.marks and task.state == "done"):
            return False
        edits = edits_of_list(self._repo, self._tip, record.source, after=commit)
        reopenings = find_reopenings(self._repo, record.source, edits, with_code=False)
        return all(each.task != record.task for each in reopenings)

    def _undid(self, commit: str, first: str, record: Record) -> str | None:
        """Return what undid `commit`, which holds the work that first landed in `first`."""
        if revert := self._revert_of(commit, first, record):
            return revert.message
        return self._log_entry(commit, record) or self._reopened_with_its_code(
            commit, first, record
        )

    def _revert_of(self, commit: str, first: str, record: Record) -> LoggedCommit | None:
        if revert := self._reverts.revert_of(commit):
            return None if self._spares(revert, commit, first, record) else revert
        reverts = self._unnamed.get(commit, ())
        return next((each for each in reverts if self._undoes(each, first, record)), None)

    def _undoes(self, later: LoggedCommit, commit: str, record: Record) -> bool:
        parent = self._work.parent(later.id)
        return bool(parent and self._work.footprint(commit, record).is_undone_by(later.id, parent))

    def _spares(self, revert: LoggedCommit, commit: str, first: str, record: Record) -> bool:
        """Return whether the revert of a squash or a merge undid only its other tasks."""
        is_alone = is_own(self._repo.objects.commit(commit), record)
        if is_alone and len(self._reverts.targets.get(revert.id, ())) <= 1:
            return False
        reopened = {
            task
            for task, reopenings in self._reopenings_in(record.source).items()
            if any(each.commit.id == revert.id for each in reopenings)
        }
        if record.task in reopened:
            return False
        # In a squash, tasks that share their files can be told apart only by their ticks.
        task = self._work.task_at(revert.id, record) if reopened and not is_alone else None
        is_ticked = bool(task and task.state == "done")
        return is_ticked or self._work.footprint(first, record).is_in(revert.id)

    def _log_entry(self, commit: str, record: Record) -> str | None:
        entry = self._logged.entry_for(record)
        if not entry or self._reverts.is_restored(commit):
            return None
        parent = self._work.parent(commit)
        is_older = parent and LoggedReverts(self._repo, parent).entry_for(record) == entry
        return None if is_older else entry

    def _reopened_with_its_code(self, commit: str, first: str, record: Record) -> str | None:
        for later, _, title in self._reopenings_in(record.source).get(record.task, ()):
            task = self._work.task_at(commit, record)
            if not (task and task.title == title) or self._reverts.revert_of(later.id):
                continue
            if self._is_before(commit, later.id) and self._undoes(later, first, record):
                return later.message
        return None

    def _landed_again(self, commit: str, record: Record) -> str | None:
        """Return the newest later copy of the work, as a cherry-pick or a second squash makes."""
        newest = commit
        for copy in self._copies(commit, record):
            if self._is_before(newest, copy):
                newest = copy
        return None if newest == commit else newest

    def _copies(self, commit: str, record: Record) -> Iterator[str]:
        later = [self._tip, f"^{commit}"]
        naming = search_commits(self._repo, later, [record.run])
        yield from (each.id for each in naming if is_own(each, record))
        footprint = self._work.footprint(commit, record)
        if not footprint.is_in(self._tip):
            return
        for copy in commits_touching(self._repo, later, footprint.paths):
            parents = self._repo.objects.commit(copy).parents
            if len(parents) != 1 or not footprint.is_restored_by(copy, parents[0]):
                continue
            brought = self._work.records_in(copy)
            is_new_work = any(
                each.task == record.task or is_own(self._repo.objects.commit(copy), each)
                for each in brought
            )
            if not is_new_work:
                yield copy

    def _is_before(self, commit: str, later: str) -> bool:
        return commit != later and self._repo.is_ancestor(commit, later)

    def _read_reopenings(self, path: str | None) -> dict[str, list[Reopening]]:
        """Return, by task, the commits in which people reopened it and changed code."""
        if not path:
            return {}
        edits = edits_of_list(self._repo, self._tip, path, after=self._after)
        commits = {commit.id: commit for commit in (*edits, *self._reverts.in_squashes)}
        by_task: dict[str, list[Reopening]] = {}
        for reopening in find_reopenings(self._repo, path, commits.values(), with_code=True):
            by_task.setdefault(reopening.task, []).append(reopening)
        return by_task
