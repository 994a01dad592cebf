"""The one answer to whether a finished task's work still stands on a branch.

A revert's message names a commit, and `gitaudit revert` also logs the iteration. Where neither
is left, the task list tells: a revert takes the task's tick away with its code. A tick alone
proves nothing, since a conflict or a new list loses ticks too.
"""

from functools import cache

from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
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
        """Return whether a revert left the task marked done, and nobody has reopened it since."""
        revert = self._revert_of(commit, commit, record)
        task = self._work.task_at(revert.id, record) if revert else None
        if not (revert and record.source and task and task.state == "done"):
            return False
        edits = edits_of_list(self._repo, self._tip, record.source, after=commit)
        reopenings = find_reopenings(self._repo, record.source, edits, with_code=False)
        return all(each.task != record.task for each in reopenings)

    def _undid(self, commit: str, first: str, record: Record) -> str | None:
        """Return what undid `commit`, which holds the work that first landed in `first`."""
        if revert := self._revert_of(commit, first, record):
            return revert.message
        return self._log_entry(commit, record) or self._undone_by_hand(commit, first, record)

    def _revert_of(self, commit: str, first: str, record: Record) -> LoggedCommit | None:
        if revert := self._reverts.revert_of(commit):
            return None if self._spares(revert, commit, first, record) else revert
        for revert in self._unnamed.get(commit, ()):
            if self._undoes(revert, first, record):
                return revert
        return self._revert_of_original(commit, first, record)

    def _revert_of_original(self, commit: str, first: str, record: Record) -> LoggedCommit | None:
        """Return a revert of the commit that the task had before its branch was squashed."""
        reverts = self._reverts.of_other_branches
        if not reverts or is_own(self._repo.objects.commit(commit), record):
            return None
        for revert in (each for each in reverts if not self._reverts.revert_of(each.id)):
            if self._work.is_named_by(revert, first, record) and self._is_before(commit, revert.id):
                return revert
        return None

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
        if record.task in reopened:  # reverting a squash takes every tick, even of work it keeps
            parent = self._work.parent(revert.id)
            footprint = self._work.footprint(first, record)
            return bool(parent and footprint.is_spared_by(revert.id, parent))
        # In a squash, tasks that share their files can be told apart only by their ticks.
        task = self._work.task_at(revert.id, record) if reopened and not is_alone else None
        is_ticked = bool(task and task.state == "done")
        return is_ticked or self._work.footprint(first, record).is_in(revert.id)

    def _log_entry(self, commit: str, record: Record) -> str | None:
        entry = self._logged.entry_for(record)
        if not entry or (self._reverts.is_restored(commit) and not self._logged_at(commit, record)):
            return None
        parent = self._work.parent(commit)
        return None if parent and self._logged_at(parent, record) == entry else entry

    def _logged_at(self, commit: str, record: Record) -> str | None:
        return LoggedReverts(self._repo, commit).entry_for(record)

    def _undone_by_hand(self, commit: str, first: str, record: Record) -> str | None:
        """Return the message of a commit that reopened the task and undid its code."""
        for later, _, title in self._reopenings_in(record.source).get(record.task, ()):
            task = self._work.task_at(commit, record)
            if not (task and task.title == title) or self._reverts.revert_of(later.id):
                continue
            if self._is_before(commit, later.id) and self._undoes(later, first, record):
                return later.message
        return None

    def _landed_again(self, commit: str, record: Record) -> str | None:
        """Return the newest later copy of the work, as a cherry-pick or a second squash makes."""
        naming = search_commits(self._repo, [self._tip, f"^{commit}"], [record.run])
        copies = [each.id for each in naming if is_own(each, record)]
        if not self._never_landed(commit, record):
            copies += self._work.restorations(commit, record, self._tip)
        newest = commit
        for copy in copies:
            if self._is_before(newest, copy):
                newest = copy
        return None if newest == commit else newest

    def _never_landed(self, commit: str, record: Record) -> bool:
        """Return whether a squash came with the task undone already."""
        return bool(self._logged_at(commit, record)) or self._work.is_left_out(commit, record)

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
