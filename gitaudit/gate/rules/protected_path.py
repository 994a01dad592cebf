"""`protected-path`: an agent may not change `.gitaudit/` or the paths that the policy protects."""

from collections.abc import Iterator
from typing import Final

from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import FileChange
from gitaudit.util.globs import fold

RULE: Final = "protected-path"


def check(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.role != "agent":
        return
    for file in change.guarded:
        if is_closed(file, policy):
            hint = "Undo the change to this path; a person has to make it."
            yield change.violation(RULE, file.path, "is closed to agents", hint)


def is_closed(file: FileChange, policy: Policy) -> bool:
    """Return whether the path is protected, or takes the place of a folder that holds one."""
    if file.new and fold(file.path) in policy.protected_folders:
        return True
    return policy.is_protected(file.path) and file.path != LOCK_PATH
