"""Judges one commit by one policy. gate/mainline.py says which policy that is."""

import time
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.change import make_change
from gitaudit.gate.policy import Policies, Policy, is_policy_path
from gitaudit.gate.rules import iteration_record, judge_paths, one_commit_per_task, signature
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import Waiver, read_waivers
from gitaudit.git.commit import Commit
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.graph import Graph, MergeBases, boundary
from gitaudit.git.repo import Repo
from gitaudit.record import ParsedRecords, parse_records
from gitaudit.signing.verdict import Role, Verdict


class Judgement(NamedTuple):
    commit: Commit
    files: list[FileChange]
    """The files that differ from the first parent."""
    signature: Verdict
    records: ParsedRecords
    violations: list[Violation]
    """Without those that are waived."""
    waivers: list[Waiver]
    """The waivers that this commit grants."""
    exempt: bool = False
    """It came before adoption, or a shallow clone ends here, so no rule was applied."""
    has_keys: bool = False
    """Its policy had keys."""
    changes_policy: bool = False
    """False for a merge that only brings in another commit's change."""
    role: Role | None = None


class Judge:
    """Applies the rules. Hooks set `by_clock`, since a backdated commit could hide an expiry."""

    def __init__(self, repo: Repo, graph: Graph, by_clock: bool) -> None:
        self.store = BlobCache(repo)
        self.policies = Policies(self.store)
        self.finished = one_commit_per_task.FinishedTasks(repo)
        self.finished.look_back_from(boundary(graph))
        self._merge_bases = MergeBases(repo, graph)
        self._by_clock = by_clock

    def judge(self, commit: Commit, diffs: Sequence[list[FileChange]], policy: Policy) -> Judgement:
        """Apply every rule to a commit, given its diff from each parent."""
        change = make_change(
            self.store, policy, commit.tree, commit.parents, diffs, self._merge_bases
        )
        policy_paths = [file.path for file in change.guarded if is_policy_path(file.path)]
        verdict = policy.keyring.check(commit, self.expiry_time(commit))
        if verdict.state == "expired" and policy_paths:
            verdict = self._renewal(commit, policy, verdict, policy_paths) or verdict
        message = commit.message
        records = parse_records(message)
        role = _role(verdict, policy)
        change = change._replace(
            commit=commit.id,
            signature=verdict if policy.has_keys else None,
            role=role,
            records=records,
        )
        violations = [
            *signature.check(change, policy),
            *judge_paths(change, policy),
            *iteration_record.check(change, policy),
            *one_commit_per_task.check(change, policy, self.finished),
        ]
        waivers = read_waivers(message) if role == "maintainer" else []
        return Judgement(
            commit,
            change.files,
            verdict,
            records,
            violations,
            waivers,
            has_keys=policy.has_keys,
            changes_policy=bool(policy_paths),
            role=role,
        )

    def exempt(self, commit: Commit, files: list[FileChange], policy: Policy) -> Judgement:
        """Return the judgement of a commit to which no rule applies."""
        verdict = policy.keyring.check(commit, self.expiry_time(commit))
        records = parse_records(commit.message)
        return Judgement(
            commit,
            files,
            verdict,
            records,
            violations=[],
            waivers=[],
            exempt=True,
            has_keys=policy.has_keys,
        )

    def expiry_time(self, commit: Commit) -> float:
        """Return the time at which the commit's key must not have expired."""
        # A hook respects a commit date in the future too, since `verify` will.
        return max(commit.committer.time, time.time() if self._by_clock else 0)

    def _renewal(
        self, commit: Commit, policy: Policy, expired: Verdict, paths: list[str]
    ) -> Verdict | None:
        """Return a good verdict if the last maintainer is renewing their own expired key."""
        key = expired.key
        expiry_time = self.expiry_time(commit)
        if not key or key.role != "maintainer" or paths != [f"{KEYS_PATH}/{key.path}"]:
            return None
        for other in policy.keyring.keys:
            others_file = other.role == "maintainer" and other.path != key.path
            if others_file and (other.expires is None or other.expires > expiry_time):
                return None
        renewed = self.policies.at(commit.tree).keyring.check(commit, expiry_time)
        same_key = renewed.key and renewed.key.fingerprint == key.fingerprint
        return renewed if renewed.state == "good" and same_key else None


def _role(verdict: Verdict, policy: Policy) -> Role | None:
    if verdict.state == "good" and verdict.key:
        return verdict.key.role
    return "developer" if verdict.state == "unsigned" and policy.config.allow_unsigned else None


# A loop judges commit after commit; what was learnt about its run need not be read again.
_JUDGES: "WeakKeyDictionary[Repo, Judge]" = WeakKeyDictionary()


def judge_next(repo: Repo, commit_id: str) -> list[Violation]:
    """Judge a commit that was just made, by its first parent's policy."""
    if repo not in _JUDGES:
        _JUDGES[repo] = Judge(proxy(repo), {}, by_clock=True)
    judge = _JUDGES[repo]
    commit = repo.objects.commit(commit_id)
    parents = list[str | None](commit.parents) or [None]
    judge.finished.look_back_from(commit.parents)
    diffs = [tree_changes(repo, parent, commit.tree) for parent in parents]
    return judge.judge(commit, diffs, judge.policies.at(parents[0])).violations
