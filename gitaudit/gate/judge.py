"""Judges one commit by one policy. gate/mainline.py says which policy that is."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.added_entries import EntryFinder, EntryRecord, read_records
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.change import make_change
from gitaudit.gate.mainline import with_landed_keys
from gitaudit.gate.policy import Policies, Policy, is_policy_path
from gitaudit.gate.repository_id import RepositoryIds
from gitaudit.gate.rules import iteration_record, judge_paths, one_commit_per_task, signature
from gitaudit.gate.rules.protected_path import is_closed
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import Waiver, read_waivers
from gitaudit.git.commit import Commit
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.graph import Graph, MergeBases, boundary
from gitaudit.git.repo import Repo
from gitaudit.proof.signed_entry import SignedEntry, check_signature
from gitaudit.record import Record
from gitaudit.signing.verdict import Role, Verdict
from gitaudit.trailers import ParsedRecords, parse_records, quotes_records


class Judgement(NamedTuple):
    commit: Commit
    files: list[FileChange]
    """The files that differ from the first parent."""
    signature: Verdict
    records: ParsedRecords
    """Those in its trailers, less any that it only quotes from an earlier commit."""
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
    entries: Sequence[EntryRecord] = ()
    """The records in the entries that it adds. Not read if an agent's key signed the commit."""
    unvouched: Sequence["Unvouched"] = ()
    """What it changes that is closed to agents, if neither they nor a person signed it."""

    @property
    def by_person(self) -> bool:
        """Whether an enrolled person's key signed it."""
        return _is_person(self.signature)

    @property
    def own_record(self) -> Record | None:
        """The record in its trailers, unless they were gathered from other commits."""
        records = self.records.records
        is_own = len(records) == 1 and not quotes_records(self.commit.message, self.commit.parents)
        return records[0] if is_own else None


class Unvouched(NamedTuple):
    path: str
    group: str | None
    """The name of its generated group, if that is what closes it."""


class Judge:
    """Applies the rules. Hooks set `by_clock`, since a backdated commit could hide an expiry."""

    def __init__(self, repo: Repo, graph: Graph, by_clock: bool) -> None:
        self.store = BlobCache(repo)
        self.policies = Policies(self.store)
        self.entries = EntryFinder(self.store)
        self.finished = one_commit_per_task.FinishedTasks(repo)
        self.finished.look_back_from(boundary(graph))
        self._merge_bases = MergeBases(repo, graph)
        self._by_clock = by_clock
        self._repository_ids = RepositoryIds(repo, self.policies)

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
        entries = []
        if role != "agent":
            # A squash can hold a night's entries together with the enrolment of their key.
            enrols = policy_paths and (role == "maintainer" or not policy.has_keys)
            signers = self.policies.at(commit.tree) if enrols else policy
            entries = self.entry_records(commit, diffs, policy, signers)
        violations = [
            *signature.check(change, policy),
            *judge_paths(change, policy),
            *iteration_record.check(change, policy),
            *iteration_record.check_entries(commit.id, entries, policy),
            *one_commit_per_task.check(change, commit, policy, self.finished),
        ]
        # With no keys anyone may change the policy, and so anyone may make an exception to it.
        waivers = read_waivers(message) if role == "maintainer" or not policy.has_keys else []
        return Judgement(
            commit,
            change.files,
            verdict,
            records if role == "agent" else self.without_copies(commit, records, entries, policy),
            violations,
            waivers,
            has_keys=policy.has_keys,
            changes_policy=bool(policy_paths),
            role=role,
            entries=entries,
            unvouched=(
                list(_closed_to_agents(change.guarded, policy))
                if policy.has_keys and role not in (None, "agent") and not _is_person(verdict)
                else ()
            ),
        )

    def entry_records(
        self, commit: Commit, diffs: Sequence[list[FileChange]], policy: Policy, signers: Policy
    ) -> list[EntryRecord]:
        """Return the records in the entries that a commit adds, verified by `signers`' keys."""
        added = self.entries.added(commit.parents, diffs, policy.config.log)
        return [
            EntryRecord(record, title, _by_agent(self.check_entry(entry, commit, signers)))
            for entry, record, title in read_records(added)
        ]

    def without_copies(
        self, commit: Commit, found: ParsedRecords, entries: Sequence[EntryRecord], policy: Policy
    ) -> ParsedRecords:
        """Return a commit's trailers without the records that it quotes and did not bring."""
        if not found.records or not quotes_records(commit.message, commit.parents):
            return found
        added = {entry.record.address for entry in entries}
        others = [record for record in found.records if record.address not in added]
        new = self.entries.without_copies(commit.parents, others, policy.config.log)
        kept = (record for record in found.records if record.address in added or record in new)
        return found._replace(records=tuple(kept))

    def check_entry(self, entry: SignedEntry, commit: Commit, policy: Policy) -> Verdict:
        """Verify an entry that a commit adds, by that commit's date. Any role may have signed."""
        verdict = check_signature(entry, policy.keyring, self.expiry_time(commit))
        if verdict.key and not self._repository_ids.includes(entry.repository, commit.id):
            return Verdict("bad", None, "it was signed for another repository")
        return verdict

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


def _is_person(verdict: Verdict) -> bool:
    state, key, _ = verdict
    return state == "good" and key is not None and key.role in ("maintainer", "developer")


def _closed_to_agents(files: Sequence[FileChange], policy: Policy) -> Iterator[Unvouched]:
    for file in files:
        group = policy.group_of(file.path)
        if group and not group.command:
            yield Unvouched(file.path, group.name)
        elif is_closed(file, policy):
            yield Unvouched(file.path, None)


def _by_agent(verdict: Verdict) -> Verdict:
    if verdict.state == "good" and verdict.key and verdict.key.role != "agent":
        return Verdict("bad", None, f"its key, {verdict.key.path}, is not an agent's")
    return verdict


def _role(verdict: Verdict, policy: Policy) -> Role | None:
    if verdict.state == "good" and verdict.key:
        return verdict.key.role
    has_no_key = verdict.state in ("unsigned", "unknown", "unsupported")
    return "developer" if has_no_key and policy.config.allow_unsigned else None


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
    policy = judge.policies.at(parents[0])
    found = judge.judge(commit, diffs, policy)
    if found.signature.state == "unknown" and policy.has_keys and not found.changes_policy:
        found = judge.judge(commit, diffs, with_landed_keys(repo, policy))
    return found.violations
