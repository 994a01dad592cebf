"""Which policy judges which commit.

The timeline is the default branch's first-parent line. Each step on it, with all that it merges,
is judged by the policy of the step before; every other commit by the policy at its tip.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitaudit.config import CONFIG_PATH, KEYS_PATH, LogConfig
from gitaudit.errors import GitauditError
from gitaudit.gate.judge import Judge, Judgement
from gitaudit.gate.policy import Policy, is_policy_path
from gitaudit.gate.reading import read_with_diffs
from gitaudit.gate.violation import Violation
from gitaudit.git.graph import Graph, boundary, first_parent_line, walk
from gitaudit.git.repo import Repo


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
    """One pass over a scope. A change of policy takes effect only if it was rightly made."""

    def __init__(self, repo: Repo, scope: Scope) -> None:
        self._repo, self._scope = repo, scope
        self.judge = Judge(repo, scope.graph, scope.by_clock)
        self._line = first_parent_line(scope.graph, scope.tip)
        start = next(iter(scope.graph[self._line[0]]), None) if self._line else scope.tip
        self._start = start
        self.policy = scope.fixed or self.judge.policies.at(start)
        self.adoption = None if self.policy.adopted or not scope.baseline else self._find_adoption()
        self.order = self._in_steps()
        self.before_adoption = set(
            self.order[: self.order.index(self.adoption)] if self.adoption else ()
        )
        self._open_at_adoption: dict[tuple[str, ...], Collection[str]] = {(): ()}
        self._refused: set[str] = set()
        self._step: list[Judgement] = []

    def judgements(self) -> Iterator[Judgement]:
        """Each commit in order, with its violations whether or not a later commit waives them."""
        scope, steps = self._scope, set(self._line)
        skipped = () if scope.with_exempt else self.before_adoption
        ids = [commit for commit in self.order if commit not in skipped]
        for commit, diffs in read_with_diffs(self.judge.store, scope.graph, ids, self._log_of):
            if commit.parents != scope.graph[commit.id] and not commit.defect:
                if not scope.with_exempt:
                    raise shallow_error(commit.id)
                if commit.id in steps and not scope.fixed:
                    self.policy = self.judge.policies.at(commit.tree)
                yield self.judge.exempt(commit, [], self.policy)
                continue
            if commit.id in self.before_adoption or commit.id in self._exempt_by_policy():
                found = self.judge.exempt(commit, diffs[0], self.policy)
                found = found._replace(changes_policy=self._touches_policy(found))
            else:
                found = self.judge.judge(commit, diffs, self.policy)
            if found.changes_policy:
                self._step.append(found)
            if commit.id in steps:
                found = self._take_step(found)
            yield found

    def _take_step(self, step: Judgement) -> Judgement:
        changers, self._step = self._step, []
        if self._scope.fixed:
            return step
        if self._touches_policy(step):
            new = self.judge.policies.at(step.commit.tree)
            if new.keyed and not self.policy.keyed:
                step = step._replace(
                    signature=new.keyring.check(step.commit, self.judge.moment(step.commit))
                )
            if not _breaks_policy(step) and (fault := self._authority_fault(step, changers, new)):
                step.violations.append(fault)
            faulty = {found.commit.id for found in [*changers, step] if _breaks_policy(found)}
            if faulty:
                self._refused |= faulty
            else:
                self.policy, self._refused = new, set()
        elif self._refused and step.waivers:
            self._refused -= {
                waiver.commit for waiver in step.waivers if waiver.rule == "policy-change"
            }
            if not self._refused:
                self.policy = self.judge.policies.at(step.commit.tree)
        return step

    def _authority_fault(
        self, step: Judgement, changers: list[Judgement], new: Policy
    ) -> Violation | None:
        """Why this step may not put a new policy in force."""
        if self.policy.keyed:
            brought_in = step.role == "forge" and all(not found.exempt for found in changers)
            if step.role == "maintainer" or brought_in:
                return None
            message = (
                "brings a change of policy onto the default branch, but no maintainer signed it"
            )
            mend = "Have a maintainer make this merge, or merge it with the host's merge button."
        elif self._scope.root_keys and not self._signed_by_root(step, new):
            message = "sets the first policy, but no pinned root key signed it as a maintainer"
            mend = (
                "Compare the pinned fingerprint with `gitaudit key list` in a clone that you trust."
            )
        else:
            return None
        return Violation("policy-change", step.commit.id, None, message, mend)

    def _signed_by_root(self, step: Judgement, new: Policy) -> bool:
        """Whether a root key signed this very policy, in the step or in a commit that it merges."""
        judge, pinned = self.judge, {_fingerprint(key) for key in self._scope.root_keys}
        merged = (
            [f"{step.commit.id}^!"]
            if len(step.commit.parents) < 2
            else [step.commit.id, f"^{step.commit.parents[0]}"]
        )
        for commit_id in walk(self._repo, *merged):
            if judge.policies.at(commit_id) is new:
                commit = self._repo.objects.commit(commit_id)
                state, key, _ = new.keyring.check(commit, judge.moment(commit))
                if (
                    state == "good"
                    and key
                    and key.role == "maintainer"
                    and _fingerprint(key.fingerprint) in pinned
                ):
                    return True
        return False

    def _log_of(self, commit: str) -> LogConfig | None:
        return None if commit in self.before_adoption else self.policy.config.log

    def _touches_policy(self, found: Judgement) -> bool:
        return any(is_policy_path(file.path) for file in found.files)

    def _exempt_by_policy(self) -> Collection[str]:
        tips = self.policy.config.exempt_tips
        if tips not in self._open_at_adoption:
            known = [f"^{commit}" for commit in boundary(self._scope.graph)]
            self._open_at_adoption[tips] = walk(
                self._repo, "--ignore-missing", revisions=[*tips, *known]
            )
        return self._open_at_adoption[tips]

    def _find_adoption(self) -> str | None:
        if not self._line or self._scope.fixed:
            return None
        span = [self._line[-1], *([f"^{self._start}"] if self._start else [])]
        touching = walk(self._repo, "--first-parent", *span, "--", CONFIG_PATH, KEYS_PATH)
        return next((step for step in self._line if step in touching), None)

    def _in_steps(self) -> list[str]:
        """The graph's commits: each step after what it merges, and then those off the timeline."""
        graph = self._scope.graph
        if len(self._line) == len(graph):
            return self._line
        step_of: dict[str, int] = {}
        for number, step in enumerate(self._line):
            reached = [step]
            while reached:
                commit = reached.pop()
                if commit in graph and commit not in step_of:
                    step_of[commit] = number
                    reached += graph[commit]
        return sorted(graph, key=lambda commit: step_of.get(commit, len(self._line)))


def _breaks_policy(found: Judgement) -> bool:
    return any(violation.rule == "policy-change" for violation in found.violations)


def _fingerprint(written: str) -> str:
    """OpenPGP fingerprints are typed with spaces and in either case; SSH ones are base64."""
    text = "".join(written.split())
    return text if text.startswith("SHA256:") else text.upper().removeprefix("0X")


def shallow_error(commit: str) -> GitauditError:
    return GitauditError(
        f"this clone is shallow: it ends at {commit[:12]}, so it cannot prove the history",
        "Run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`.",
    )
