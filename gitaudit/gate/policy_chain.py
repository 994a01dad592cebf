"""Tracks the policy in force along the mainline. A change counts only if it broke no rule."""

from collections.abc import Collection

from gitaudit.gate.judge import Judge, Judgement
from gitaudit.gate.policy import Policy, is_policy_path
from gitaudit.gate.rules.policy_change import RULE, policy_problems
from gitaudit.gate.violation import Violation
from gitaudit.git.commit import Commit
from gitaudit.git.graph import walk
from gitaudit.signing.keyring import whole_fingerprint


class PolicyChain:
    """`refused` holds the commits whose changes keep a newer policy from taking effect."""

    def __init__(self, judge: Judge, first: Policy, root_keys: Collection[str]) -> None:
        self.policy = first
        self._judge = judge
        self._root_keys = {whole_fingerprint(key) for key in root_keys}
        self._changes: list[Judgement] = []
        self.refused: set[str] = set()
        self._waived: set[str] = set()

    def note(self, found: Judgement) -> None:
        """Take note of the next mainline commit, or of a commit that it merges."""
        if found.changes_policy:
            self._changes.append(found)
        if found.waivers:
            self._waived |= {waiver.commit for waiver in found.waivers if waiver.rule == RULE}

    def advance(self, landed: Judgement) -> Judgement:
        """Move past a mainline commit; return its judgement with any violations of the merge."""
        changes = self._changes
        self._changes = []
        touched = touches_policy(landed)
        if not touched and not self.refused:
            return landed
        new = self._judge.policies.at(landed.commit.tree)
        if touched and (self.refused or new is not self.policy):
            if new.has_keys and not self.policy.has_keys:
                expiry_time = self._judge.expiry_time(landed.commit)
                landed = landed._replace(signature=new.keyring.check(landed.commit, expiry_time))
            if not _breaks_rule(landed) and (
                fault := self._lack_of_authority(landed, changes, new)
            ):
                landed.violations.append(Violation(RULE, landed.commit.id, None, *fault))
            if not landed.changes_policy:  # two valid changes can add up to a broken policy
                for path, message, hint in policy_problems(self.policy, new):
                    landed.violations.append(Violation(RULE, landed.commit.id, path, message, hint))
            at_fault = {found.commit.id for found in [*changes, landed] if _breaks_rule(found)}
            self.refused = self.refused | at_fault if at_fault else set()
        self.refused -= self._waived
        if not self.refused:
            self.policy = new
        return landed

    def _lack_of_authority(
        self, landed: Judgement, changes: list[Judgement], new: Policy
    ) -> tuple[str, str] | None:
        """Return a message and a hint if this commit may not put `new` in force."""
        if self.policy.has_keys:
            merged_by_host = landed.role == "forge" and not any(found.exempt for found in changes)
            if landed.role != "maintainer" and not merged_by_host:
                return (
                    "merges a policy change into the default branch, but no maintainer signed it",
                    "Have a maintainer make this merge, or use the host's merge button.",
                )
        elif self._root_keys and not self._signed_by_root(landed.commit, new):
            return (
                "sets the first policy, but no pinned root key signed it as a maintainer",
                "Compare the fingerprint with `gitaudit key list` in a clone that you trust.",
            )
        return None

    def _signed_by_root(self, landed: Commit, new: Policy) -> bool:
        """Return whether a root key signed this very policy, in this commit or one it merges."""
        judge = self._judge
        repo = judge.store.repo
        merged = walk(repo, landed.id, *(f"^{before}" for before in landed.parents[:1]))
        for commit in map(repo.objects.commit, merged):
            if judge.policies.at(commit.tree) is new:
                state, key, _ = new.keyring.check(commit, judge.expiry_time(commit))
                pinned = key and key.role == "maintainer" and key.fingerprint in self._root_keys
                if state == "good" and pinned:
                    return True
        return False


def touches_policy(found: Judgement) -> bool:
    return any(is_policy_path(file.path) for file in found.files)


def _breaks_rule(found: Judgement) -> bool:
    return any(violation.rule == RULE for violation in found.violations)
