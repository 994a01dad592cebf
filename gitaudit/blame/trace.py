"""Gives each line that git has traced to a commit its origin, and its task's review."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from gitaudit.blame.git_ai import Notes
from gitaudit.blame.origin import Evidence, Origin, Proof, origin_in
from gitaudit.blame.records import Recorded, RecordReader
from gitaudit.blame.source import SourceFile, lines_of
from gitaudit.blame.squash import Squashes
from gitaudit.git.blame import BlameOptions, Hunk, passes_over_edits
from gitaudit.git.commit import Commit
from gitaudit.git.graph import parents_of
from gitaudit.git.repo import Repo
from gitaudit.history.decisions import Decision, Decisions
from gitaudit.history.window import find_tips
from gitaudit.log.layout import is_log_file
from gitaudit.proof.change_digest import own_changes
from gitaudit.report.attribution import attribute_commit
from gitaudit.report.model import Code, Iteration

_OriginOfLine = Callable[[int], Origin]
"""Takes the number that a line had in the commit that wrote it."""


class Stretch(NamedTuple):
    """Lines in a row with one commit and one origin."""

    hunk: Hunk
    origin: Origin
    decision: Decision | None


def trace(
    repo: Repo, source: SourceFile, options: BlameOptions, batches: Iterable[list[Hunk]]
) -> list[Stretch]:
    """Return the stretches in order. Each batch is worked on while git looks for the next."""
    tracer = _Tracer(repo, source, options)
    stretches = [stretch for batch in batches for stretch in tracer.stretches(batch)]
    return sorted(stretches, key=lambda stretch: stretch.hunk.first)


class _Tracer:
    def __init__(self, repo: Repo, source: SourceFile, options: BlameOptions) -> None:
        self._repo = repo
        self._source = source
        self._reader = RecordReader(repo)
        self._notes = Notes(repo)
        self._squashes = Squashes(repo, source.tip, self._reader, options)
        self._is_shallow = repo.shallow
        self._commits: dict[str, Commit] = {}
        self._recorded: dict[str, Recorded] = {}
        self._origins_in = cache(self._read_origins)
        self._passes_over_edits = passes_over_edits(repo, options)
        self._lines_in = lru_cache(1)(self._read_lines)  # a commit's hunks come together

    def stretches(self, hunks: list[Hunk]) -> Iterator[Stretch]:
        self._read({hunk.commit for hunk in hunks if hunk.commit}.difference(self._commits))
        for hunk in hunks:
            if hunk.commit is None:
                yield Stretch(hunk, Origin(), None)
                continue
            origin_of = self._origins_in(hunk.commit, hunk.original_path)
            if self._passes_over_edits:
                origin_of = partial(self._unless_edited, origin_of, hunk)
            lines = range(hunk.original_first, hunk.original_first + hunk.length)
            for origin, alike in groupby(lines, origin_of):
                start, *rest = alike
                first = hunk.first + start - hunk.original_first
                part = hunk._replace(first=first, length=1 + len(rest), original_first=start)
                yield Stretch(part, origin, self._decision(origin))

    def _unless_edited(self, origin_of: _OriginOfLine, hunk: Hunk, line: int) -> Origin:
        """Return a line's origin, which is not proven if its text has changed since."""
        origin = origin_of(line)
        if origin.proof is not Proof.PROVEN:
            return origin
        then = self._lines_in(f"{hunk.commit}:{hunk.original_path}")[line - 1]
        now = self._source.lines[line - hunk.original_first + hunk.first - 1]
        return origin if then == now else origin._replace(proof=Proof.UNPROVEN)

    def _read_lines(self, blob: str) -> list[str]:
        return lines_of(self._repo.objects.blob(blob) or b"")

    def _read(self, ids: set[str]) -> None:
        commits = [self._repo.objects.commit(commit) for commit in ids]
        self._commits |= {commit.id: commit for commit in commits}
        if self._is_shallow:  # git gives its last commits every older line too
            parents = parents_of(self._repo, ids)
            commits = [commit for commit in commits if commit.parents == parents[commit.id]]
        self._recorded |= self._reader.read(commits)

    def _read_origins(self, commit_id: str, path: str) -> _OriginOfLine:
        commit = self._commits[commit_id]
        recorded = self._recorded.get(commit_id)
        if recorded is None:
            return _always(Origin(evidence=Evidence.SHALLOW))
        # Every iteration writes to the log, but only a finished task's code lands.
        in_log = is_log_file(path, self._reader.config.log)
        if writers := [each for each in recorded.iterations if each.done or in_log]:
            return self._from_records(commit, recorded._replace(iterations=writers), path)
        if recorded.agent_key:
            return _always(Origin(recorded.agent_key, Evidence.KEY, Proof.PROVEN))
        marked = _from_marks(commit)
        note = self._notes.on(commit_id)
        return (lambda line: note.origin_of(path, line) or marked) if note else _always(marked)

    def _from_records(self, commit: Commit, recorded: Recorded, path: str) -> _OriginOfLine:
        writers = recorded.iterations
        is_covered = recorded.agent_key or self._digest_covers(recorded, path)
        if not is_covered:
            writers = [each._replace(code=Code.UNPROVEN) for each in writers]
        whole = origin_in(writers)
        if whole.proof is Proof.PROVEN:
            return _always(whole)
        if len(writers) > 1 and (fitting := self._squashes.by_digest(commit, recorded, path)):
            return _always(origin_in([fitting]))
        possible: Sequence[Iteration] = writers
        if len(writers) > 1 and not is_log_file(path, self._reader.config.log):
            possible = self._squashes.not_undone(commit, writers) or writers
        if is_covered and whole.proof is Proof.UNPROVEN:
            possible = self._squashes.that_changed(commit, recorded, possible, path)
        whole = origin_in(possible) if possible else Origin()
        commits, originals = self._squashes.original_commits(commit, writers, path)
        origins = {
            original: origin_in([originals[original]])
            if original in originals
            else _from_marks(self._repo.objects.commit(original))
            for original in set(commits.values())
        }
        return lambda line: origins[commits[line]] if line in commits else whole

    def _digest_covers(self, recorded: Recorded, path: str) -> bool:
        """Return False for the log, the task list and generated files, which no digest covers."""
        task_list = recorded.iterations[0].record.source
        files = [file for file in recorded.files if file.path == path]
        return bool(own_changes(files, self._reader.config, task_list))

    def _decision(self, origin: Origin) -> Decision | None:
        """Return the decision on a line's task, or one that all the tasks of its squash share."""
        decisions = [self._decisions.on(each.record) for each in origin.iterations]
        is_shared = len({each and each.summary for each in decisions}) == 1
        return decisions[0] if is_shared else None

    @cached_property
    def _decisions(self) -> Decisions:
        # A partial clone would fetch the log of every branch.
        branches = find_tips(self._repo).named.values() if self._reader.has_blobs else ()
        return Decisions(self._repo, [self._source.tip, *branches], since=0)


def _from_marks(commit: Commit) -> Origin:
    found = attribute_commit(commit)
    if found is None:
        return Origin()
    evidence = Evidence.INFERRED if found.inferred else Evidence.MARK
    return Origin(found.agent, evidence, Proof.CLAIM, found.task)


def _always(origin: Origin) -> _OriginOfLine:
    return lambda _line: origin
