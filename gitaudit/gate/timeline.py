"""Which policy judges which commit.

The timeline is the default branch's first-parent line. Each step on it, with all that it merges,
is judged by the policy of the step before; every other commit by the policy at its tip.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.judge import Judge, Judgement
from gitaudit.gate.mainline import lay_out, with_adoption
from gitaudit.gate.policy import Policy
from gitaudit.gate.policy_chain import PolicyChain, touches_policy
from gitaudit.gate.reading import read_with_diffs
from gitaudit.gate.violation import Violation
from gitaudit.git.graph import Graph, boundary, first_parent_line, walk
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError


class Scope(NamedTuple):
    """Some commits to judge, and how."""

    graph: Graph
    """Parents first. If it holds any ancestor of `tip`, it holds the way from there to `tip`."""
    tip: str | None
    """The timeline's tip."""
    by_clock: bool = False
    baseline: bool = True
    """Whether the ancestors of an adoption within the graph are exempt."""
    fixed: Policy | None = None
    """A policy that judges everything, whatever the commits hold."""
    root_keys: Collection[str] = ()
    with_exempt: bool = False
    """Whether exempt commits are wanted too. Without them, a shallow clone is an error."""


class Timeline:
    """One pass over a scope."""

    def __init__(self, repo: Repo, scope: Scope) -> None:
        self._repo, self._scope = repo, scope
        self.judge = Judge(repo, scope.graph, scope.by_clock)
        policies = self.judge.policies
        line = first_parent_line(scope.graph, scope.tip)
        start = next(iter(scope.graph[line[0]]), None) if line else scope.tip
        steps = lay_out(scope.graph, line)._replace(start=start)
        if not scope.fixed and not policies.at(start).adopted:
            steps = with_adoption(repo, scope.graph, steps, lambda at: policies.at(at).adopted)
        self._steps = steps
        first = scope.fixed or policies.at(steps.start)
        self._policy_chain = PolicyChain(self.judge, first, scope.root_keys)
        self.adoption = steps.adoption if scope.baseline else None
        count_before = steps.order.index(self.adoption) if self.adoption else 0
        self.before_adoption = set(steps.order[:count_before])
        self._open_at_adoption: dict[tuple[str, ...], Collection[str]] = {(): ()}

    @property
    def policy(self) -> Policy:
        return self._policy_chain.policy

    def judgements(self) -> Iterator[Judgement]:
        """Each commit in order, with its violations whether or not a later commit waives them."""
        scope, judge, policy_chain = self._scope, self.judge, self._policy_chain
        off_line = set(scope.graph) - set(() if scope.fixed else self._steps.line)
        skipped = () if scope.with_exempt else self.before_adoption
        ids = [commit for commit in self._steps.order if commit not in skipped]
        for commit, diffs in read_with_diffs(judge.store, scope.graph, ids, self._log_of):
            if commit.parents != scope.graph[commit.id]:
                if not scope.with_exempt:
                    raise shallow_error(commit.id)
                if commit.id not in off_line:
                    policy_chain.policy = judge.policies.at(commit.tree)
                yield judge.exempt(commit, [], self.policy)
                continue
            if commit.id in self.before_adoption or commit.id in self._exempt_by_policy():
                found = judge.exempt(commit, diffs[0], self.policy)
                found = found._replace(changes_policy=touches_policy(found))
            else:
                found = judge.judge(commit, diffs, self.policy)
            policy_chain.note(found)
            yield found if commit.id in off_line else policy_chain.advance(found)

    def missing_root(self) -> list[Violation]:
        """After the last judgement: a pinned timeline must have come to have keys."""
        if not self._scope.root_keys or self.policy.keyed or self._policy_chain.refused:
            return []
        message = "a root key is pinned, but the default branch has no keys"
        return [Violation("policy-change", self._scope.tip, None, message, "Run `gitaudit init`.")]

    def _log_of(self, commit: str) -> LogConfig | None:
        return None if commit in self.before_adoption else self.policy.config.log

    def _exempt_by_policy(self) -> Collection[str]:
        tips = self.policy.config.exempt_tips
        if tips not in self._open_at_adoption:
            known = [f"^{commit}" for commit in boundary(self._scope.graph)]
            self._open_at_adoption[tips] = walk(
                self._repo, "--ignore-missing", revisions=[*tips, *known]
            )
        return self._open_at_adoption[tips]


def shallow_error(commit: str) -> GitauditError:
    return GitauditError(
        f"this clone is shallow: it ends at {commit[:12]}, so it cannot prove the history",
        "Run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`.",
    )
