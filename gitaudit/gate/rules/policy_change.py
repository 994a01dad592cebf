"""`policy-change`: only a maintainer may change the policy, and it has to stay usable."""

from collections.abc import Iterator
from typing import Final

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policies, Policy, is_policy_path
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import commit_changes
from gitaudit.git.graph import first_parents_since
from gitaudit.git.repo import Repo

RULE: Final = "policy-change"
_ASK_A_MAINTAINER = "Leave the policy out of this commit, and ask a maintainer to make the change."


def check(change: Change, policy: Policy) -> Iterator[Violation]:
    paths = [file.path for file in change.guarded if is_policy_path(file.path)]
    if paths and change.signature and change.role != "maintainer":
        message = "is policy, which only a maintainer's key may change"
        for path in paths:
            yield change.violation(RULE, path, message, _ASK_A_MAINTAINER)
    elif paths:
        for problem in policy_problems(policy, Policies(change.store).at(change.tree)):
            yield change.violation(RULE, *problem)
    elif policy.error:
        message = f"the policy in force cannot be read: {policy.error.message}"
        hint = f"A maintainer has to fix it first. {policy.error.hint}"
        yield change.violation(RULE, CONFIG_PATH, message, hint)


def policy_problems(old: Policy, new: Policy) -> Iterator[tuple[str, str, str]]:
    """Yield the path, message and hint of each problem that `new` would bring into force."""
    if new.error:
        yield CONFIG_PATH, new.error.message, new.error.hint
    if new.keyring.files == old.keyring.files:
        return
    for path, problem in new.keyring.problems:
        if (path, problem) not in old.keyring.problems:
            hint = "Remove the file, and add the key with `gitaudit key add`."
            yield f"{KEYS_PATH}/{path}", problem, hint
    if (old.has_keys or new.has_keys) and all(key.role != "maintainer" for key in new.keyring.keys):
        hint = "Add another maintainer first, with `gitaudit key add maintainer NAME KEY`."
        yield KEYS_PATH, "no maintainer would remain", hint


def check_displaced_tip(repo: Repo, old: str, new: str) -> Violation | None:
    """Judge a push that makes the old tip a second parent, as a plain `git pull` does.

    Its commits are then judged by the other side's policy, so neither side may have changed it.
    """
    diverged = first_parents_since(repo, old, new) | first_parents_since(repo, new, old)
    pairs = [(commit, next(iter(parents), None)) for commit, parents in diverged.items()]
    for (commit, parent), files in zip(pairs, commit_changes(repo, pairs), strict=True):
        paths = [file.path for file in files if is_policy_path(file.path)]
        if paths and not (parent and repo.is_ancestor(old, parent)):
            message = (
                f"this push moves the tip {old[:12]} off the first-parent line, "
                f"across the change of policy in {commit[:12]}"
            )
            hint = f"Rebase instead of merging: `git rebase {old[:12]}`."
            return Violation(RULE, new, paths[0], message, hint)
    return None
