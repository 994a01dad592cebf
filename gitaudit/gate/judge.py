"""Judges one commit by one policy. Which policy that is, gate/timeline.py decides."""

import time
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.change import make_change
from gitaudit.gate.finished_tasks import FinishedTasks
from gitaudit.gate.policy import Policies, Policy, is_policy_path
from gitaudit.gate.rules.paths import judge_paths
from gitaudit.gate.rules.records import iteration_record, one_commit_per_task
from gitaudit.gate.rules.signer import signature
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import Waiver, read_waivers
from gitaudit.git.commit import Commit
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.graph import Graph, MergeBases, boundary
from gitaudit.git.repo import Repo
from gitaudit.record import ParsedRecords, parse_records
from gitaudit.signing.verdict import Verdict


class Judgement(NamedTuple):
    commit: Commit
    files: list[FileChange]
    """Against the first parent."""
    signature: Verdict
    records: ParsedRecords
    violations: list[Violation]
    """Less those that are waived."""
    waivers: list[Waiver]
    """Those that this commit grants."""
    exempt: bool = False
    """It came before adoption, or a shallow clone ends here, so no rule was applied."""
    keyed: bool = False
    """Its policy had keys."""
    changes_policy: bool = False
    """By its own doing: a merge that only brings a change in does not."""
    role: str | None = None


class Judge:
    """`by_clock` is for hooks, which must not believe a commit's own date about a key's expiry."""

    def __init__(self, repo: Repo, graph: Graph, by_clock: bool) -> None:
        self.store = BlobCache(repo)
        self.policies = Policies(self.store)
        self.finished = FinishedTasks(repo)
        self.finished.look_back_from(boundary(graph))
        self._merge_bases = MergeBases(repo, graph)
        self._by_clock = by_clock

    def judge(self, commit: Commit, diffs: Sequence[list[FileChange]], policy: Policy) -> Judgement:
        change = make_change(
            self.store, policy, commit.tree, commit.parents, diffs, self._merge_bases
        )
        policy_paths = [file.path for file in change.charged if is_policy_path(file.path)]
        verdict = policy.keyring.check(commit, self.moment(commit))
        if verdict.state == "expired" and policy_paths:
            verdict = self._renewal(commit, policy, verdict, policy_paths) or verdict
        message = commit.message
        records, role = parse_records(message), _role(verdict, policy)
        change = change._replace(
            commit=commit.id,
            signature=verdict if policy.keyed else None,
            role=role,
            records=records,
        )
        violations = [
            *signature(change, policy),
            *judge_paths(change, policy),
            *iteration_record(change, policy),
            *one_commit_per_task(change, policy, self.finished),
        ]
        waivers = read_waivers(message) if role == "maintainer" else []
        facts = (commit, change.files, verdict, records, violations, waivers)
        return Judgement(*facts, False, policy.keyed, bool(policy_paths), role)

    def exempt(self, commit: Commit, files: list[FileChange], policy: Policy) -> Judgement:
        verdict = policy.keyring.check(commit, self.moment(commit))
        records = parse_records(commit.message)
        return Judgement(commit, files, verdict, records, [], [], True, policy.keyed)

    def moment(self, commit: Commit) -> float:
        # A hook heeds a date in the future too, since `verify` will.
        return max(commit.committer.time, time.time() if self._by_clock else 0)

    def _renewal(
        self, commit: Commit, policy: Policy, expired: Verdict, paths: list[str]
    ) -> Verdict | None:
        """A maintainer whose key expired may renew it, if no other maintainer could."""
        key, moment = expired.key, self.moment(commit)
        if not key or key.role != "maintainer" or paths != [f"{KEYS_PATH}/{key.path}"]:
            return None
        for other in policy.keyring.keys:
            others_file = other.role == "maintainer" and other.path != key.path
            if others_file and (other.expires is None or other.expires > moment):
                return None
        renewed = self.policies.at(commit.tree).keyring.check(commit, moment)
        same_key = renewed.key and renewed.key.fingerprint == key.fingerprint
        return renewed if renewed.state == "good" and same_key else None


def _role(verdict: Verdict, policy: Policy) -> str | None:
    if verdict.state == "good" and verdict.key:
        return verdict.key.role
    return "developer" if verdict.state == "unsigned" and policy.config.allow_unsigned else None


# A loop judges commit after commit; what was learnt about its run need not be read again.
_JUDGES: "WeakKeyDictionary[Repo, Judge]" = WeakKeyDictionary()


def judge_next(repo: Repo, commit_id: str) -> list[Violation]:
    """Judge a commit that was just made, by its first parent's policy."""
    if repo not in _JUDGES:
        _JUDGES[repo] = Judge(proxy(repo), {}, by_clock=True)
    judge, commit = _JUDGES[repo], repo.objects.commit(commit_id)
    parents = list[str | None](commit.parents) or [None]
    judge.finished.look_back_from(commit.parents)
    diffs = [tree_changes(repo, parent, commit.tree) for parent in parents]
    return judge.judge(commit, diffs, judge.policies.at(parents[0])).violations
