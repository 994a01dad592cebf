"""The rules that need only a tree, and so can be met before there is a commit."""

from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.rules.generated import generated_path
from gitaudit.gate.rules.log import log_append_only
from gitaudit.gate.rules.signer import policy_change, protected_path
from gitaudit.gate.violation import Violation

_RULES = (log_append_only, generated_path, protected_path, policy_change)


def judge_paths(change: Change, policy: Policy) -> list[Violation]:
    return [violation for rule in _RULES for violation in rule(change, policy)]
