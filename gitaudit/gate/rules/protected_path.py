"""`protected-path`: an agent may not change `.gitaudit/` or the paths that the policy protects."""

from collections.abc import Iterator
from typing import Final

from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Violation
from gitaudit.util.globs import fold

RULE: Final = "protected-path"


def check(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.role != "agent":
        return
    for file in change.guarded:
        in_place_of_folder = file.new and fold(file.path) in policy.protected_folders
        if in_place_of_folder or (policy.is_protected(file.path) and file.path != LOCK_PATH):
            hint = "Undo the change to this path; a person has to make it."
            yield change.violation(RULE, file.path, "is closed to agents", hint)
