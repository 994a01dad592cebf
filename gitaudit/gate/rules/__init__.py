"""The rules, one module for each rule id. Each yields the violations that it finds in a change."""

from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.rules import generated_path, log_append_only, policy_change, protected_path
from gitaudit.gate.violation import Violation


def judge_paths(change: Change, policy: Policy) -> list[Violation]:
    """Apply the rules that need only a tree, and so can run before there is a commit."""
    return [
        *log_append_only.check(change, policy),
        *generated_path.check(change, policy),
        *protected_path.check(change, policy),
        *policy_change.check(change, policy),
    ]
