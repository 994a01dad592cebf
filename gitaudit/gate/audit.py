"""Judges existing commits, each by the right policy, and applies later waivers and revocations."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.earlier_work import EarlierWork
from gitaudit.gate.judge import Judge, Judgement
from gitaudit.gate.keyless_merges import with_merged_policies
from gitaudit.gate.mainline import Scope, mainline_tip, order_along, scope_around, with_adoption
from gitaudit.gate.policy import Policy
from gitaudit.gate.policy_chain import PolicyChain, touches_policy
from gitaudit.gate.rules.iteration_record import check_entries
from gitaudit.gate.rules.signature import REVOKED_HINT
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import TRAILER, Waiver, read_waivers
from gitaudit.git.commit import Commit
from gitaudit.git.diff import REGULAR_MODES, FileChange, commit_changes
from gitaudit.git.graph import (
    Graph,
    boundary,
    commits_mentioning,
    first_parent_line,
    parents_of,
    walk_existing,
)
from gitaudit.git.objects import read_commits
from gitaudit.git.repo import Repo
from gitaudit.signing.verdict import Verdict
from gitaudit.util.errors import GitauditError

_BATCH_COMMITS = 1_000
_BATCH_FILES = 50_000
Diffs = list[list[FileChange]]


def audit(repo: Repo, commit_ids: Iterable[str]) -> Iterator[Judgement]:
    """Yield a judgement of each of these commits. The history before them is not checked."""
    return audit_graph(repo, parents_of(repo, commit_ids))


def audit_graph(repo: Repo, wanted: Graph, *, to_land: bool = False) -> Iterator[Judgement]:
    """Do as `audit` does, for commits whose parents are known already.

    With `to_land`, unmerged ones are judged as the host will judge them once they are merged.
    """
    scope = scope_around(repo, wanted, mainline_tip(repo))
    return Audit(repo, scope._replace(with_exempt=True, to_land=to_land)).judgements(wanted)


def exempt_judgements(repo: Repo, graph: Graph) -> Iterator[Judgement]:
    """Yield a judgement of each commit, in the graph's order, given that no rule applies to it."""
    judge = Judge(repo, {}, by_clock=False)
    policy = judge.policies.at(None)
    for commit, diffs in _read_with_diffs(judge.store, graph, list(graph), lambda _: None):
        ends_shallow_clone = commit.parents != graph[commit.id]
        yield judge.exempt(commit, [] if ends_shallow_clone else diffs[0], policy)


class Audit:
    """A pass over the mainline, with later waivers and revocations applied to its results."""

    def __init__(self, repo: Repo, scope: Scope) -> None:
        self._repo = repo
        self._scope = scope
        self.mainline = MainlinePass(repo, scope)
        self.waived: list[tuple[Violation, Waiver]] = []

    def judgements(self, wanted: Collection[str] | None = None) -> Iterator[Judgement]:
        """Yield the judgements, parents first. A commit that a waiver names comes last."""
        remaining = len(self._scope.graph if wanted is None else wanted)
        deferred: list[Judgement] = []
        granted: dict[tuple[str | None, str], Waiver] = {}
        for found in map(self._with_later_revocation, self.mainline.judgements()):
            for waiver in found.waivers:
                granted[waiver.commit, waiver.rule] = waiver
            if wanted is None or found.commit.id in wanted:
                remaining -= 1
                if found.violations and found.commit.id in self._named_by_waivers:
                    deferred.append(found)
                else:
                    yield found
            if not remaining and not deferred:
                break
        for found in deferred:
            not_waived = []
            for violation in found.violations:
                if waived_by := granted.get((violation.commit, violation.rule)):
                    self.waived.append((violation, waived_by))
                else:
                    not_waived.append(violation)
            yield found._replace(violations=not_waived)

    def _with_later_revocation(self, found: Judgement) -> Judgement:
        """Return the judgement, with a violation added if its key has since been revoked."""
        if self._scope.by_clock or found.exempt:
            return found
        if found.entries:
            found = self._with_revoked_entries(found)
        verdict = self._as_of_now(found.signature)
        if verdict is found.signature:
            return found
        revoked = Violation("signature", found.commit.id, None, verdict.detail, REVOKED_HINT)
        return found._replace(
            signature=verdict, violations=[revoked, *found.violations], waivers=[]
        )

    def _with_revoked_entries(self, found: Judgement) -> Judgement:
        entries = [
            entry._replace(signature=self._as_of_now(entry.signature)) for entry in found.entries
        ]
        revoked = [entry for entry in entries if entry not in found.entries]
        violations = check_entries(found.commit.id, revoked, self.mainline.policy)
        return found._replace(entries=entries, violations=[*found.violations, *violations])

    def _as_of_now(self, verdict: Verdict) -> Verdict:
        key = verdict.key
        if verdict.state != "good" or not key or key.fingerprint not in self._revoked:
            return verdict
        return Verdict("revoked", key, f"its key, {key.path}, has since been revoked")

    @cached_property
    def _revoked(self) -> set[str]:
        policies = self.mainline.judge.policies
        files = (self._scope.fixed or policies.at(self._scope.tip)).keyring.files
        revoked = {
            path: data for path, data in files.items() if path.lower().startswith("revoked/")
        }
        return {key.fingerprint for key in Policy(None, revoked).keyring.keys}

    @cached_property
    def _named_by_waivers(self) -> set[str]:
        ids = commits_mentioning(self._repo, self._scope.graph, f"{TRAILER}:")
        commits = read_commits(self._repo, ids)
        return {waiver.commit for commit in commits for waiver in read_waivers(commit.message)}


class MainlinePass:
    """Judges each commit of a scope once, by the policy in force at its place on the mainline."""

    def __init__(self, repo: Repo, scope: Scope) -> None:
        self._repo = repo
        self._scope = scope
        self.judge = Judge(repo, scope.graph, scope.by_clock)
        policies = self.judge.policies
        line = first_parent_line(scope.graph, scope.tip)
        start = next(iter(scope.graph[line[0]]), None) if line else scope.tip
        mainline = order_along(scope.graph, line)._replace(start=start)
        if not scope.fixed and not policies.at(start).adopted:
            mainline = with_adoption(
                repo, scope.graph, mainline, lambda commit: policies.at(commit).adopted
            )
        self._graph = scope.graph
        if not scope.fixed and (mainline.adoption or policies.at(mainline.start).adopted):
            self._graph, mainline = with_merged_policies(self.judge, scope.graph, mainline)
        self._mainline = mainline
        first_policy = scope.fixed or policies.at(mainline.start)
        self._chain = PolicyChain(self.judge, first_policy, scope.root_keys)
        self.adoption = mainline.adoption if scope.baseline else None
        count_before = mainline.order.index(self.adoption) if self.adoption else 0
        self.before_adoption = set(mainline.order[:count_before])
        self._earlier = EarlierWork(self.judge, None if scope.fixed else scope.tip)
        self._exempt_by_tips: dict[tuple[str, ...], Collection[str]] = {(): ()}

    @property
    def policy(self) -> Policy:
        return self._chain.policy

    def judgements(self) -> Iterator[Judgement]:
        """Yield each commit's judgement in order, with violations that are waived later too."""
        scope = self._scope
        judge = self.judge
        may_set_policy = set() if scope.fixed else set(self._mainline.line)
        skipped = () if scope.with_exempt else self.before_adoption
        ids = [commit for commit in self._mainline.order if commit not in skipped]
        for commit, diffs in _read_with_diffs(judge.store, self._graph, ids, self._log_of):
            if commit.parents != self._graph[commit.id]:  # a shallow clone ends here
                if not scope.with_exempt:
                    raise shallow_error(commit.id)
                if commit.id in may_set_policy:
                    self._chain.policy = judge.policies.at(commit.tree)
                if commit.id in scope.graph:
                    yield judge.exempt(commit, [], self.policy)
                continue
            if commit.id in self.before_adoption or self._is_exempt_by_policy(commit):
                found = judge.exempt(commit, diffs[0], self.policy)
                found = found._replace(changes_policy=touches_policy(found))
            else:
                found = self._judged(commit, diffs)
            self._chain.note(found)
            if commit.id in may_set_policy:
                found = self._chain.advance(found)
            if commit.id in scope.graph:
                yield found

    def check_root_key(self) -> list[Violation]:
        """Refuse a mainline that has no keys though a root key is pinned. Call this last."""
        if not self._scope.root_keys or self.policy.has_keys or self._chain.refused:
            return []
        message = "a root key is pinned, but the default branch has no keys"
        return [Violation("policy-change", self._scope.tip, None, message, "Run `gitaudit init`.")]

    def _judged(self, commit: Commit, diffs: Diffs) -> Judgement:
        """Judge a commit, and again if a change of policy names it as earlier work."""
        found = self.judge.judge(commit, diffs, self.policy)
        earlier = self._earlier.policies_for(commit.id) if _is_doubted(found) else []
        if not earlier:
            return found
        policy = self._earlier.with_retired_keys(self.policy, earlier)
        found = self.judge.judge(commit, diffs, policy)
        # What is pushed or merged today obeys today's rules, so only readers may go by older ones.
        if found.violations and commit.id in self._only_read:
            for old in earlier:
                then = self.judge.judge(commit, diffs, old.with_keys(policy.keyring))
                if not then.violations:
                    return then
        return found

    @cached_property
    def _only_read(self) -> Collection[str]:
        """The commits that the mainline lacks, unless they are being pushed or merged."""
        if self._scope.by_clock or self._scope.to_land:
            return ()
        line, order = self._mainline.line, self._mainline.order
        return set(order[order.index(line[-1]) + 1 :] if line else order)

    def _log_of(self, commit: str) -> LogConfig | None:
        return None if commit in self.before_adoption else self.policy.config.log

    def _is_exempt_by_policy(self, commit: Commit) -> bool:
        """Return whether it is on a branch that was open when gitaudit was adopted."""
        tips = self.policy.config.exempt_tips
        if tips not in self._exempt_by_tips:
            # No commit can name its descendants. For a few, to look is quicker than to walk.
            is_few = len(self._graph) <= _BATCH_COMMITS
            if is_few and self.judge.policies.at(commit.tree).config.exempt_tips == tips:
                return False
            known = [f"^{commit}" for commit in boundary(self._scope.graph)]
            self._exempt_by_tips[tips] = walk_existing(self._repo, [*tips, *known])
        return commit.id in self._exempt_by_tips[tips]


def _is_doubted(found: Judgement) -> bool:
    """Return whether it breaks a rule, or is let in only because people need no keys."""
    if found.violations:
        return True
    needs_key = found.unvouched or (found.records.records and not found.entries)
    return bool(needs_key) and found.has_keys and found.signature.state == "unknown"


def shallow_error(commit: str) -> GitauditError:
    return GitauditError(
        f"this clone is shallow: it ends at {commit[:12]}, so its history cannot be verified",
        "Run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`.",
    )


def _read_with_diffs(
    store: BlobCache, graph: Graph, ids: Sequence[str], log_of: Callable[[str], LogConfig | None]
) -> Iterator[tuple[Commit, Diffs]]:
    """Yield each commit with its diff from each parent, while git processes read ahead.

    `log_of` returns the settings of the log that a commit's rules will read.
    """
    pairs = ((commit, parent) for commit in ids for parent in graph[commit] or (None,))
    changes = commit_changes(store.repo, pairs)
    commits = read_commits(store.repo, ids)
    waiting = iter(ids)
    while True:
        batch: list[Diffs] = []
        logs: dict[str, str | None] = {}
        size = 0
        for commit in islice(waiting, _BATCH_COMMITS):
            diffs = list(islice(changes, len(graph[commit]) or 1))
            batch.append(diffs)
            log = log_of(commit)
            for path, old, new in diffs[0]:
                if log and path == log.path and new and new.mode in REGULAR_MODES:
                    logs.setdefault(new.id, old.id if old and log.grows == "end" else None)
            size += sum(map(len, diffs))
            if size > _BATCH_FILES:
                break
        if not batch:
            return
        store.expect(logs)
        for diffs in batch:
            yield next(commits), diffs
