"""Tells whether a rewritten commit still holds the change that its record was checked with."""

from typing import NamedTuple

from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.judge import Judgement
from gitaudit.gate.policy import Policies
from gitaudit.git.diff import SUBMODULE_MODE, FileChange, TreeEntry
from gitaudit.git.edited_lines import hash_edits
from gitaudit.git.objects import object_sizes
from gitaudit.git.repo import Repo
from gitaudit.proof.change_digest import digest_of, own_changes
from gitaudit.record import Record
from gitaudit.report.model import Code

_BATCH = 1000


class _Question(NamedTuple):
    commit: str
    record: Record
    trees: tuple[str, str]
    changes: list[FileChange]
    blobs: list[str]
    """All that git reads to compare the trees."""
    if_same: Code
    otherwise: Code


class CodeProver:
    """Compares digests, with one git process for many commits."""

    def __init__(self, repo: Repo, log_path: str, *, has_blobs: bool) -> None:
        self._repo = repo
        self._log_path = log_path
        self._has_blobs = has_blobs
        self._policies = Policies(BlobCache(repo))
        self._waiting: list[_Question] = []
        self._answers: dict[tuple[str, str], Code] = {}
        self.altered: list[tuple[str, Record]] = []
        """Each commit that kept its trailers and not its code. Complete after `flush`."""

    def add(self, judgement: Judgement, record: Record, *, is_alone: bool) -> None:
        """Ask about a done record in a commit that no agent's key signed."""
        commit = judgement.commit
        has_parent = len(commit.parents) == 1 and self._repo.objects.read(commit.parents[0])
        if not (has_parent and self._has_blobs):
            self._answers[commit.id, record.address] = Code.UNPROVEN
            return
        parent = self._repo.objects.commit(commit.parents[0])
        config = self._policies.at(parent.tree).config
        same_parent = record.parent and parent.id.startswith(record.parent)
        kept_trailers = is_alone and judgement.own_record
        self._waiting.append(
            _Question(
                commit.id,
                record,
                (parent.tree, commit.tree),
                own_changes(judgement.files, config, record.source),
                [side.id for file in judgement.files for side in _blob_sides(file)],
                if_same=Code.CHECKED if same_parent else Code.REBASED,
                otherwise=Code.ALTERED if kept_trailers else Code.UNPROVEN,
            )
        )
        if len(self._waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        """Answer all that has been asked."""
        if not self._waiting:
            return
        present = object_sizes(self._repo, {blob for each in self._waiting for blob in each.blobs})
        trees = {each.trees for each in self._waiting if present.keys() >= set(each.blobs)}
        edits = hash_edits(self._repo, trees, [self._log_path])
        for each in self._waiting:
            if each.trees not in trees:
                code = Code.UNPROVEN
            elif digest_of(each.changes, edits) == each.record.change:
                code = each.if_same
            else:
                code = each.otherwise
            self._answers[each.commit, each.record.address] = code
            if code is Code.ALTERED:
                self.altered.append((each.commit, each.record))
        self._waiting = []

    def answer(self, commit: str, record: Record) -> Code | None:
        """Return what was found for a record in a commit, or None if that was not asked."""
        return self._answers.get((commit, record.address)) if self._answers else None


def _blob_sides(file: FileChange) -> list[TreeEntry]:
    return [side for side in (file.old, file.new) if side and side.mode != SUBMODULE_MODE]


def without_later_passes(record: Record) -> Record:
    """Return the record without a replay or a closing check that passed: they ran on other code."""
    if record.replay and record.replay.outcome == "passed":
        record = record._replace(replay=None)
    if record.fresh_check and record.fresh_check.state == "passed":
        record = record._replace(fresh_check=None)
    return record
