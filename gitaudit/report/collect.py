"""Turns judged commits into iterations, keeping little of each so that memory stays small."""

from array import array
from collections.abc import Iterator, Mapping
from functools import lru_cache
from sys import intern

from gitaudit.gate.added_entries import EntryFinder
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.judge import Judgement
from gitaudit.git.commit import Commit
from gitaudit.git.diff import FileChange
from gitaudit.git.repo import Repo
from gitaudit.history.records import HeldRecord, records_of
from gitaudit.history.window import Window
from gitaudit.record import Record
from gitaudit.report.attribution import Attribution, attribute_commit, model_in
from gitaudit.report.code_proof import CodeProver
from gitaudit.report.findings import integrity
from gitaudit.report.findings.checks import edited_trailers
from gitaudit.report.findings.later_edits import with_edited
from gitaudit.report.findings.thrashing import Churn
from gitaudit.report.findings.unvouched import UnvouchedChanges
from gitaudit.report.model import AgentCommit, Finding, Iteration, Trust
from gitaudit.report.reading.commits import CommitReader
from gitaudit.report.sizes import DiffMeasurer
from gitaudit.report.vouched import iteration_of


class Collector:
    def __init__(
        self,
        repo: Repo,
        repository: str,
        window: Window,
        measurer: DiffMeasurer,
        reader: CommitReader,
        prover: CodeProver,
        ran_here: set[str],
    ) -> None:
        self._repo = repo
        self._entries = EntryFinder(BlobCache(repo))
        self._reader = reader
        self._prover = prover
        self._repository = repository
        self._window = window
        self._measurer = measurer
        self._ran_here = ran_here
        self.runs: dict[str, dict[int, Iteration]] = {}
        """Each iteration by run and number, from the most trusted commit that records it."""
        self.contradicting: list[Iteration] = []
        """Unverified records that contradict those in `runs`."""
        self.other_agents: list[AgentCommit] = []
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self.churn = Churn()
        self.unvouched = UnvouchedChanges()
        self.no_size: set[str] = set()
        """Merges, commits that hold several records, and the edge of a shallow clone."""
        self.tightenings: list[str] = []
        """The commits in which a maintainer only made the policy stricter."""
        self.early_backdated = [
            commit[:8]
            for commit in window.backdated
            if commit in window.prehistory and commit in window.commits
        ]
        """The commits from before adoption that are dated before a parent."""
        self.unchanged: set[str] = set()
        """The `done` commits that changed only the log and the task list."""
        self.log_changes: dict[str, FileChange] = {}
        """What each commit with no record did to the log."""
        self.copies_on_main: dict[str, str] = {}
        """The main branch's copy of a commit whose copy on another branch is more trusted."""
        self.has_keys = self.at_shallow_edge = False
        self._branches: dict[int, str | None] = {}

    def add(self, judgement: Judgement) -> None:
        """Take in one judged commit. Parents come before their children."""
        commit = judgement.commit
        held = records_of(judgement)
        records = [each.record for each in held]
        found = list(integrity.gate_findings(judgement))
        if found:
            found = with_edited(self._repo, judgement, found, self._measurer.log)
        if judgement.changes_policy and not judgement.exempt:
            if integrity.only_tightens(self._repo, judgement):
                self.tightenings.append(commit.id[:8])
            else:
                found += integrity.policy_change(judgement)
        if gap := self._window.backdated.get(commit.id):
            if judgement.has_keys and not judgement.exempt:
                found.append(integrity.backdated(judgement, gap))
            elif commit.id not in self._window.prehistory:
                self.early_backdated.append(commit.id[:8])
        if records:
            found = [each._replace(run=records[0].run, task=records[0].task) for each in found]
        self.findings += found
        self.unvouched.add(judgement)
        if judgement.changes_policy and integrity.is_adoption(judgement):
            self.notes.append(f"gitaudit was adopted in {commit.id[:8]}.")
        self.has_keys |= judgement.has_keys
        at_edge = commit.parents != self._window.commits[commit.id]
        self.at_shallow_edge |= at_edge
        is_alone = max(len(held), len(judgement.entries)) <= 1
        if not is_alone or len(commit.parents) > 1 or at_edge:
            self.no_size.add(commit.id)
        for each in held:
            self._add_record(judgement, each, is_alone=is_alone)
        if judgement.entries:
            self._compare_with_trailers(judgement)
        if not records and not judgement.entries:
            self._add_unrecorded(judgement)
        elif any(record.status == "done" for record in records):
            self._read_diff(judgement)

    def _read_diff(self, judgement: Judgement) -> None:
        commit = judgement.commit
        if len(self._window.commits[commit.id]) != 1:
            return
        work = self._measurer.work(judgement.files)
        self._reader.add_tests(commit.id, work)
        if not judgement.changes_policy:
            raised = {violation.path for violation in judgement.violations}
            raised.update(record.source for record, _ in records_of(judgement))
            raised.update(change.path for change in judgement.unvouched)
            others = (file for file in work if file.path not in raised)
            self._reader.add_controls(commit.id, commit.message, others)

    def _add_record(self, judgement: Judgement, held: HeldRecord, *, is_alone: bool) -> None:
        commit = judgement.commit
        record = compact(held.record, held.record.run in self._ran_here)
        iteration = iteration_of(judgement, held._replace(record=record))
        done = iteration.done
        if done and not iteration.code and record.change:
            self._prover.add(judgement, record, is_alone=is_alone)
        if self._lands_again(judgement, held):
            return
        if self._keep(iteration) and done and commit.id not in self.no_size:
            work = [
                file for file in self._measurer.work(judgement.files) if file.path != record.source
            ]
            if not work:
                self.unchanged.add(commit.id)
            self.churn.add(iteration, work)
        if record.stop:
            self.churn.forget(record.run)

    def _lands_again(self, judgement: Judgement, held: HeldRecord) -> bool:
        """Return whether it repeats a finished task that the log had already, and so adds none."""
        record, entry = held
        if entry or judgement.role == "agent" or not record.change:
            return False
        parents = self._window.commits[judgement.commit.id]
        return any(self._entries.entry_of(parent, record, self._measurer.log) for parent in parents)

    def _compare_with_trailers(self, judgement: Judgement) -> None:
        """Raise trailers that were edited to say something other than the signed entry."""
        commit = judgement.commit.id
        signed = [each.record for each in judgement.entries if each.signature.state == "good"]
        own = judgement.own_record
        # A host may cut a squash's long message short, so only a commit's own trailers count.
        if own and len(judgement.entries) == 1 and signed not in ([], [own]):
            self.findings.append(edited_trailers(commit, signed[0], own))

    def _keep(self, new: Iteration) -> bool:
        """Keep the more trusted copy of an iteration, and return whether that is `new`.

        A rebase or a squash leaves one iteration in two commits, and it must count once.
        """
        numbered = self.runs.setdefault(new.record.run, {})
        old = numbered.setdefault(new.record.iteration, new)
        if old is new:
            return True
        lesser, better = sorted((new, old), key=self._trust_order)
        numbered[new.record.iteration] = better
        if lesser.record == better.record:
            if lesser.commit not in self._window.other_branches:
                self.copies_on_main[better.commit] = lesser.commit
        elif lesser.verified:
            self.findings.append(integrity.altered(better, lesser))
        else:
            self.contradicting.append(lesser)
        return better is new

    def _trust_order(self, iteration: Iteration) -> tuple[bool, ...]:
        on_main_branch = iteration.commit not in self._window.other_branches
        is_signed = iteration.trust == Trust.SIGNED
        return iteration.verified, is_signed, is_signed and not iteration.from_entry, on_main_branch

    def _add_unrecorded(self, judgement: Judgement) -> None:
        commit = judgement.commit
        key = judgement.signature.key
        if len(commit.parents) == 1 and not judgement.exempt:
            for change in judgement.files:
                if change.path == self._measurer.log.path:
                    self.log_changes[commit.id] = change
        attribution = (
            Attribution(key.name, None, False)
            if key and key.role == "agent"
            else attribute_commit(commit)
        )
        if attribution and not self._is_copy(commit):
            self._read_diff(judgement)
            work = () if commit.id in self.no_size else self._measurer.work(judgement.files)
            self.other_agents.append(
                AgentCommit(
                    commit.id,
                    self._repository,
                    commit.committer.time,
                    commit.subject,
                    *attribution,
                    diff=None,
                    model=model_in(commit.message),
                    paths=tuple(intern(file.path) for file in work),
                )
            )

    def _is_copy(self, commit: Commit) -> bool:
        """Return whether another branch had this author, date and message, as after a rebase."""
        if not self._window.other_branches:
            return False
        branch = self._window.branch_of(commit.id)
        return self._branches.setdefault(hash((commit.author, commit.message)), branch) != branch


def compact(record: Record, has_transcript: bool) -> Record:
    """Return the record in less memory. Only a clone with the transcript needs its digest."""
    return record._replace(
        steps=record.steps and _Steps(record.steps),
        transcript=record.transcript if has_transcript else None,
    )


class _Steps(Mapping[str, float]):
    """Seconds by step, packed. Dicts would take 40 MB more for 100,000 iterations."""

    __slots__ = ("_names", "_seconds")

    def __init__(self, steps: Mapping[str, float]) -> None:
        self._names = _shared(tuple(steps))
        self._seconds = array("d", steps.values()).tobytes()

    def __getitem__(self, step: str) -> float:
        if step not in self._names:
            raise KeyError(step)
        return memoryview(self._seconds).cast("d")[self._names.index(step)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@lru_cache(4096)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    return names
