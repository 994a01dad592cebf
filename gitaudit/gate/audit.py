"""Judges history: the timeline's verdicts, with later waivers and revocations applied."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from gitaudit.gate.judge import Judgement
from gitaudit.gate.policy import Policies, Policy
from gitaudit.gate.scope import scope_around, timeline_tip
from gitaudit.gate.timeline import Scope, Timeline
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import TRAILER, Waiver, read_waivers
from gitaudit.git.graph import Graph, parents_of, walk
from gitaudit.git.objects import read_commits
from gitaudit.git.repo import Repo
from gitaudit.signing.verdict import Verdict


def audit(repo: Repo, commit_ids: Iterable[str]) -> Iterator[Judgement]:
    """Judge any set of commits, each by the right policy. History before them is taken on trust."""
    return audit_graph(repo, parents_of(repo, commit_ids))


def audit_graph(repo: Repo, wanted: Graph) -> Iterator[Judgement]:
    scope = scope_around(repo, wanted, timeline_tip(repo))._replace(with_exempt=True)
    return Audit(repo, scope).judgements(wanted)


class Audit:
    def __init__(self, repo: Repo, scope: Scope) -> None:
        self._repo, self._scope = repo, scope
        self.timeline = Timeline(repo, scope)
        self.waived: list[tuple[Violation, Waiver]] = []

    def judgements(self, wanted: Collection[str] | None = None) -> Iterator[Judgement]:
        """Parents first, except that a commit which a waiver names comes last."""
        remaining = len(self._scope.graph if wanted is None else wanted)
        held: list[Judgement] = []
        granted: dict[tuple[str | None, str], Waiver] = {}
        for found in map(self._tainted, self.timeline.judgements()):
            for waiver in found.waivers:
                granted[waiver.commit, waiver.rule] = waiver
            if wanted is None or found.commit.id in wanted:
                remaining -= 1
                if found.violations and found.commit.id in self._named_by_waivers:
                    held.append(found)
                else:
                    yield found
            if not remaining and not held:
                break
        for found in held:
            standing = []
            for violation in found.violations:
                if excuse := granted.get((violation.commit, violation.rule)):
                    self.waived.append((violation, excuse))
                else:
                    standing.append(violation)
            yield found._replace(violations=standing)

    def _tainted(self, found: Judgement) -> Judgement:
        """The judgement, given that its key may have been revoked since."""
        key = found.signature.key
        if self._scope.by_clock or found.exempt or not key or found.signature.state != "good":
            return found
        if key.fingerprint not in self._revoked:
            return found
        verdict = Verdict("revoked", key, f"its key, {key.path}, has since been revoked")
        hint = "Review the commit; a maintainer can then `gitaudit waive COMMIT signature`."
        taint = Violation("signature", found.commit.id, None, verdict.detail, hint)
        return found._replace(signature=verdict, violations=[taint, *found.violations], waivers=[])

    @cached_property
    def _revoked(self) -> set[str]:
        policies: Policies = self.timeline.judge.policies
        files = (self._scope.fixed or policies.at(self._scope.tip)).keyring.files
        revoked = {
            path: data for path, data in files.items() if path.lower().startswith("revoked/")
        }
        return {key.fingerprint for key in Policy(None, revoked).keyring.keys}

    @cached_property
    def _named_by_waivers(self) -> set[str]:
        search = ("--no-walk", "--fixed-strings", f"--grep={TRAILER}:")
        commits = read_commits(self._repo, walk(self._repo, *search, revisions=self._scope.graph))
        return {waiver.commit for commit in commits for waiver in read_waivers(commit.message)}
