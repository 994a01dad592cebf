"""Finds which of a squash's tasks wrote a line: from its original commits, or from its log."""

from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, combinations, islice

from gitaudit.blame.records import Recorded, RecordReader
from gitaudit.blame.source import lines_of
from gitaudit.git.blame import BlameOptions, blaming
from gitaudit.git.commit import Commit
from gitaudit.git.edited_lines import hash_edits
from gitaudit.git.graph import Graph, walk
from gitaudit.git.log import search_commits
from gitaudit.git.refs import MERGED_REFS
from gitaudit.git.repo import Repo
from gitaudit.history.undone import Undone
from gitaudit.log.changed_files import files_changed_by
from gitaudit.log.layout import is_log_file
from gitaudit.proof.change_digest import digest_of, own_changes
from gitaudit.report.model import Iteration
from gitaudit.trailers import parse_records

_BRANCH_REFS = ("refs/heads", "refs/remotes", "refs/pull", "refs/merge-requests", MERGED_REFS)
_SETS_OF_FILES_TRIED = 1000


class Squashes:
    def __init__(self, repo: Repo, tip: str, reader: RecordReader, options: BlameOptions) -> None:
        self._repo = repo
        self._tip = tip
        self._reader = reader
        self._options = options

    def original_commits(
        self, squash: Commit, iterations: Sequence[Iteration], path: str
    ) -> tuple[dict[int, str], dict[str, Iteration]]:
        """Return the commit that wrote each line before the squash, and each one's iteration.

        Both are empty unless this clone still has all of those iterations as they were signed.
        """
        originals = self._originals(iterations)
        if not originals:
            return {}, {}
        last = self._last_commit(squash, originals)
        since = [last, f"^{squash.id}"]
        squashed = walk(self._repo, revisions=since)
        before = self._repo.objects.blob(f"{last}:{path}")
        if before is None or not originals.keys() <= squashed.keys():
            return {}, {}
        with blaming(self._repo, since, path, self._options) as batches:
            commits = {
                line: hunk.commit
                for hunk in chain.from_iterable(batches)
                if hunk.commit and hunk.commit in squashed
                for line in range(hunk.first, hunk.first + hunk.length)
            }
        after = self._repo.objects.blob(f"{squash.id}:{path}") or b""
        same = _same_lines(lines_of(before), lines_of(after))
        return {new: commits[old] for old, new in same if old in commits}, originals

    def by_digest(self, squash: Commit, recorded: Recorded, path: str) -> Iteration | None:
        """Return the task whose digest is that of the squash's change to `path` and other files.

        No task fits if two of them changed one of those files.
        """
        tasks = {each.record.change: each for each in recorded.iterations if each.record.change}
        if not (tasks and self._reader.has_blobs and len(squash.parents) == 1):
            return None
        config = self._reader.config
        files = own_changes(recorded.files, config, next(iter(tasks.values())).record.source)
        asked = [file for file in files if file.path == path]
        others = [file for file in files if file.path != path]
        if not asked:
            return None
        before = self._repo.objects.commit(squash.parents[0]).tree
        edits = hash_edits(self._repo, [(before, squash.tree)], [config.log.path])
        sets = chain.from_iterable(combinations(others, size) for size in range(len(others) + 1))
        digests = (digest_of([*asked, *each], edits) for each in islice(sets, _SETS_OF_FILES_TRIED))
        return next((tasks[digest] for digest in digests if digest in tasks), None)

    def not_undone(self, squash: Commit, iterations: Sequence[Iteration]) -> list[Iteration]:
        """Return the iterations whose work the squash holds, by its log and its task list."""
        undone = Undone(self._repo, squash.id, after=squash.id)
        return [each for each in iterations if not undone.why(squash.id, each.record)]

    def that_changed(
        self, squash: Commit, recorded: Recorded, iterations: Sequence[Iteration], path: str
    ) -> Sequence[Iteration]:
        """Return the iterations whose log entries name `path` among the files that they changed.

        Return them all if one names a file that the squash does not change: its list is then
        incomplete, or the file has been renamed since.
        """
        changed = {file.path for file in recorded.files}
        logs = (name for name in changed if is_log_file(name, self._reader.config.log))
        log = b"".join(self._repo.objects.blob(f"{squash.id}:{name}") or b"" for name in logs)
        lists = [files_changed_by(each.record, log) for each in iterations]
        if not all(names and names <= changed for names in lists):
            return iterations
        return [each for each, names in zip(iterations, lists, strict=True) if path in names]

    def _last_commit(self, squash: Commit, originals: Collection[str]) -> str:
        """Return the last iteration's commit, or the last fix that followed before the squash."""
        last = [commit for commit in self._branches if commit in originals][-1]
        iterations = set(chain.from_iterable(self._elsewhere.values()))
        for commit, parents in self._branches.items():
            is_fix = last in parents and commit not in iterations
            if is_fix and self._repo.objects.commit(commit).committer.time <= squash.committer.time:
                last = commit
        return last

    def _originals(self, iterations: Sequence[Iteration]) -> dict[str, Iteration]:
        """Return the iterations by their original commits, or nothing if one is missing."""
        ids = [commit for each in iterations for commit in self._elsewhere.get(each.address, ())]
        copies = self._reader.read([self._repo.objects.commit(commit) for commit in ids])
        signed = {
            copy.address: copy
            for recorded in copies.values()
            for copy in recorded.iterations
            if copy.verified
        }
        found = {
            copy.commit: each
            for each in iterations
            if (copy := signed.get(each.address)) and copy.record == each.record
        }
        return found if len(found) == len(iterations) else {}

    @cached_property
    def _revisions(self) -> list[str]:
        """What only other branches and pull requests hold."""
        return [f"^{self._tip}", *self._repo.refs(*_BRANCH_REFS).values()]

    @cached_property
    def _branches(self) -> Graph:
        return walk(self._repo, revisions=self._revisions)

    @cached_property
    def _elsewhere(self) -> dict[str, list[str]]:
        """The commits there that hold one record, by address."""
        found: dict[str, list[str]] = {}
        for commit in search_commits(self._repo, self._revisions, ["Gitaudit-Run:"]):
            records = parse_records(commit.message).records
            if len(records) == 1:
                found.setdefault(records[0].address, []).append(commit.id)
        return found


def _same_lines(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the old and new number of each line that two versions share."""
    blocks = (
        [(0, 0, len(old))] if old == new else SequenceMatcher(None, old, new).get_matching_blocks()
    )
    for old_start, new_start, length in blocks:
        for offset in range(1, length + 1):
            yield old_start + offset, new_start + offset
