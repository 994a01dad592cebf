"""The rules about who may do what: `signature`, `protected-path` and `policy-change`."""

from collections.abc import Iterator

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH, LOCK_PATH
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policies, Policy, is_policy_path
from gitaudit.gate.violation import Violation
from gitaudit.util.globs import fold

_SIGN_AGAIN = (
    "sign it again: `git commit --amend --no-edit --no-verify -S` for the newest commit, "
    "or `git rebase --force-rebase -S @{upstream}` for all that are not pushed."
)
_REBASED_RECORD = (
    "A rebase drops an agent's signature. Undo it with `git reset --hard ORIG_HEAD`, "
    "push to a new branch, and have a person merge that."
)
_ENROL = "Get your key enrolled (`gitaudit key make` says how), then"
_HINTS = {
    "unsigned": f"{_ENROL} {_SIGN_AGAIN}",
    "unknown": f"{_ENROL} {_SIGN_AGAIN}",
    "expired": f"Run `gitaudit key renew NAME`; once that has landed, {_SIGN_AGAIN}",
    "revoked": "Review the commit; a maintainer can then `gitaudit waive COMMIT signature`.",
}
_ASK_A_MAINTAINER = "Leave the policy out of this commit, and ask a maintainer to make the change."


def signature(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.signature and change.role is None:
        hint = _HINTS.get(change.signature.state, f"With a key from the policy, {_SIGN_AGAIN}")
        if change.signature.state == "unsigned" and change.records and change.records.records:
            hint = _REBASED_RECORD
        yield change.violation("signature", None, change.signature.detail, hint)


def protected_path(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.role != "agent":
        return
    for file in change.charged:
        in_place_of_folder = file.new and fold(file.path) in policy.protected_folders
        if in_place_of_folder or (policy.is_protected(file.path) and file.path != LOCK_PATH):
            hint = "Undo the change to this path; a person has to make it."
            yield change.violation("protected-path", file.path, "is closed to agents", hint)


def policy_change(change: Change, policy: Policy) -> Iterator[Violation]:
    paths = [file.path for file in change.charged if is_policy_path(file.path)]
    if paths and change.signature and change.role != "maintainer":
        message = "is policy, which only a maintainer's key may change"
        for path in paths:
            yield change.violation("policy-change", path, message, _ASK_A_MAINTAINER)
    elif paths:
        for flaw in flaws(policy, Policies(change.store).at(change.tree)):
            yield change.violation("policy-change", *flaw)
    elif policy.error:
        message = f"the policy in force cannot be read: {policy.error.message}"
        hint = f"A maintainer has to mend it first. {policy.error.hint}"
        yield change.violation("policy-change", CONFIG_PATH, message, hint)


def flaws(old: Policy, new: Policy) -> Iterator[tuple[str, str, str]]:
    """The path, message and mend for all that would go wrong if `new` came into force."""
    if new.error:
        yield CONFIG_PATH, new.error.message, new.error.hint
    if new.keyring.files == old.keyring.files:
        return
    for path, problem in new.keyring.problems:
        if (path, problem) not in old.keyring.problems:
            hint = "Remove the file, and add the key with `gitaudit key add`."
            yield f"{KEYS_PATH}/{path}", problem, hint
    if (old.keyed or new.keyed) and all(key.role != "maintainer" for key in new.keyring.keys):
        hint = "Add another maintainer first, with `gitaudit key add maintainer NAME KEY`."
        yield KEYS_PATH, "no maintainer would remain", hint
