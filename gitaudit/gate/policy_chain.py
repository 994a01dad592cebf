"""The policy in force along the timeline. A change takes effect only if it was rightly made."""

from collections.abc import Collection

from gitaudit.gate.judge import Judge, Judgement
from gitaudit.gate.policy import Policy, is_policy_path
from gitaudit.gate.rules.signer import flaws
from gitaudit.gate.violation import Violation
from gitaudit.git.commit import Commit
from gitaudit.git.graph import walk
from gitaudit.signing.fingerprints import whole_fingerprint

RULE = "policy-change"


class PolicyChain:
    def __init__(self, judge: Judge, first: Policy, root_keys: Collection[str]) -> None:
        self.policy = first
        self._judge = judge
        self._root_keys = {whole_fingerprint(key) for key in root_keys}
        self._changers: list[Judgement] = []
        self.refused: set[str] = set()
        self._waived: set[str] = set()

    def note(self, found: Judgement) -> None:
        """Take in a commit of the step that is under way, or the step itself."""
        if found.changes_policy:
            self._changers.append(found)
        if found.waivers:
            self._waived |= {waiver.commit for waiver in found.waivers if waiver.rule == RULE}

    def advance(self, step: Judgement) -> Judgement:
        """Move past a step, and add to its judgement what only the whole step shows."""
        changers, self._changers = self._changers, []
        touched = touches_policy(step)
        if not touched and not self.refused:
            return step
        new = self._judge.policies.at(step.commit.tree)
        if touched and (self.refused or new is not self.policy):
            if new.keyed and not self.policy.keyed:
                moment = self._judge.moment(step.commit)
                step = step._replace(signature=new.keyring.check(step.commit, moment))
            if not _breaks_rule(step) and (fault := self._lack_of_authority(step, changers, new)):
                step.violations.append(Violation(RULE, step.commit.id, None, *fault))
            if not step.changes_policy:  # two sound changes can add up to an unsound policy
                for path, message, hint in flaws(self.policy, new):
                    step.violations.append(Violation(RULE, step.commit.id, path, message, hint))
            at_fault = {found.commit.id for found in [*changers, step] if _breaks_rule(found)}
            self.refused = self.refused | at_fault if at_fault else set()
        self.refused -= self._waived
        if not self.refused:
            self.policy = new
        return step

    def _lack_of_authority(
        self, step: Judgement, changers: list[Judgement], new: Policy
    ) -> tuple[str, str] | None:
        """Why this step may not put a new policy in force, and the mend."""
        if self.policy.keyed:
            brought_in = step.role == "forge" and not any(found.exempt for found in changers)
            if step.role != "maintainer" and not brought_in:
                return (
                    "merges a change of policy into the default branch, and is no maintainer's",
                    "Have a maintainer make this merge, or use the host's merge button.",
                )
        elif self._root_keys and not self._signed_by_root(step.commit, new):
            return (
                "sets the first policy, but no pinned root key signed it as a maintainer",
                "Compare the fingerprint with `gitaudit key list` in a clone that you trust.",
            )
        return None

    def _signed_by_root(self, step: Commit, new: Policy) -> bool:
        """Whether a root key signed this very policy, in the step or in a commit that it merges."""
        judge, repo = self._judge, self._judge.store.repo
        merged = walk(repo, step.id, *(f"^{before}" for before in step.parents[:1]))
        for commit in map(repo.objects.commit, merged):
            if judge.policies.at(commit.tree) is new:
                state, key, _ = new.keyring.check(commit, judge.moment(commit))
                pinned = key and key.role == "maintainer" and key.fingerprint in self._root_keys
                if state == "good" and pinned:
                    return True
        return False


def touches_policy(found: Judgement) -> bool:
    return any(is_policy_path(file.path) for file in found.files)


def _breaks_rule(found: Judgement) -> bool:
    return any(violation.rule == RULE for violation in found.violations)
