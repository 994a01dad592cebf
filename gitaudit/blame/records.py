"""Verifies the records of scattered commits, without judging the history between them.

A key counts at once if the default branch trusts it today and the commit's parent had it too.
Any other record, such as one by a key since retired, takes the whole audit that a report makes.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.audit import audit
from gitaudit.gate.judge import Judge, Judgement
from gitaudit.gate.mainline import mainline_tip
from gitaudit.git.commit import Commit
from gitaudit.git.diff import FileChange, commit_changes
from gitaudit.git.objects import promisor_remote
from gitaudit.git.repo import Repo
from gitaudit.history.records import is_trusted, records_of
from gitaudit.report.code_proof import CodeProver
from gitaudit.report.model import Iteration
from gitaudit.report.vouched import iteration_of
from gitaudit.signing.verdict import Verdict


class Recorded(NamedTuple):
    """What gitaudit knows of one commit."""

    iterations: list[Iteration]
    files: list[FileChange]
    """What it changed. Not read if an agent's key signed it."""
    agent_key: str | None
    """The name of the agent's key that signed it."""


class RecordReader:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._judge = Judge(repo, {}, by_clock=False)
        self._policy = self._judge.policies.at(mainline_tip(repo))
        self.config = self._policy.config
        self.has_blobs = not promisor_remote(repo)
        self._prover = CodeProver(repo, self.config.log.path, has_blobs=self.has_blobs)

    def read(self, commits: Sequence[Commit]) -> dict[str, Recorded]:
        """Return the records of each commit, with who signed them and whether their code holds."""
        judged = {each.commit.id: each for each in self._judged_today(commits)}
        if doubted := [commit for commit, each in judged.items() if self._is_doubted(each)]:
            judged |= {each.commit.id: each for each in audit(self._repo, doubted)}
        found = {commit: self._recorded(each) for commit, each in judged.items()}
        self._prover.flush()
        return {
            commit: each._replace(iterations=list(map(self._with_code, each.iterations)))
            for commit, each in found.items()
        }

    def _judged_today(self, commits: Sequence[Commit]) -> Iterator[Judgement]:
        """Yield each commit with its signature and records, and no rule applied."""
        policy = self._policy
        rewritten = []
        for commit in commits:
            found = self._judge.exempt(commit, [], policy)
            if not _agent_key(found) and (found.records.records or self._changes_log(commit)):
                rewritten.append(found)
            else:
                yield found
        pairs = [
            (each.commit.id, parent)
            for each in rewritten
            for parent in each.commit.parents or (None,)
        ]
        changes = iter(list(commit_changes(self._repo, pairs)))
        for found in rewritten:
            diffs = list(islice(changes, len(found.commit.parents) or 1))
            entries = self._judge.entry_records(found.commit, diffs, policy, policy)
            records = self._judge.without_copies(found.commit, found.records, entries, policy)
            yield found._replace(files=diffs[0], entries=entries, records=records)

    def _changes_log(self, commit: Commit) -> bool:
        if not (self._policy.adopted and commit.parents):
            return False
        entry = self._judge.store.trees.entry
        return any(
            entry(commit.tree, path) != entry(commit.parents[0], path)
            for path in (self.config.log.path, self.config.log.archive)
        )

    def _is_doubted(self, found: Judgement) -> bool:
        verdicts = [entry.signature for entry in found.entries]
        if not verdicts and (found.records.records or _agent_key(found)):
            verdicts = [found.signature]
        signed = {verdict for verdict in verdicts if verdict.state != "unsigned"}
        return found.has_keys and not all(self._counts(each, found.commit) for each in signed)

    def _counts(self, verdict: Verdict, commit: Commit) -> bool:
        if not (is_trusted(verdict) and verdict.key and commit.parents):
            return False
        path = verdict.key.path
        earlier = self._repo.objects.blob(f"{commit.parents[0]}:{KEYS_PATH}/{path}")
        return earlier == self._policy.keyring.files[path]

    def _recorded(self, found: Judgement) -> Recorded:
        held = records_of(found)
        is_alone = max(len(held), len(found.entries)) <= 1
        iterations = [iteration_of(found, each) for each in held]
        for each in iterations:
            if each.done and each.record.change and not each.code:
                self._prover.add(found, each.record, is_alone=is_alone)
        return Recorded(iterations, found.files, _agent_key(found))

    def _with_code(self, iteration: Iteration) -> Iteration:
        code = iteration.code or self._prover.answer(iteration.commit, iteration.record)
        return iteration._replace(code=code)


def _agent_key(found: Judgement) -> str | None:
    state, key, _ = found.signature
    return key.name if key and state == "good" and key.role == "agent" else None
