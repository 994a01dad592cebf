"""The rules about who may do what: `signature`, `protected-path` and `policy-change`."""

from collections.abc import Iterator

from gitaudit.config import CONFIG_PATH, KEYS_PATH, LOCK_PATH
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policies, Policy, is_policy_path
from gitaudit.gate.violation import Violation
from gitaudit.globs import fold

_SIGN_AGAIN = "sign it again with `git commit --amend --no-edit --no-verify -S`."
_ENROL = "Get your key enrolled (`gitaudit key make` says how), then"
_MENDS = {
    "unsigned": f"{_ENROL} {_SIGN_AGAIN}",
    "unknown": f"{_ENROL} {_SIGN_AGAIN}",
    "expired": f"Run `gitaudit key renew NAME`; once that has landed, {_SIGN_AGAIN}",
    "revoked": "Review the commit; a maintainer can then `gitaudit waive COMMIT signature`.",
}
ASK_A_MAINTAINER = "Leave the policy out of this commit, and ask a maintainer to make the change."


def signature(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.signature and change.role is None:
        mend = _MENDS.get(change.signature.state, f"With a key from the policy, {_SIGN_AGAIN}")
        yield change.violation("signature", None, change.signature.detail, mend)


def protected_path(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.role != "agent":
        return
    for file in change.charged:
        in_place_of_folder = file.new and fold(file.path) in policy.protected_folders
        if in_place_of_folder or (policy.is_protected(file.path) and file.path != LOCK_PATH):
            mend = "Undo the change to this path; a person has to make it."
            yield change.violation("protected-path", file.path, "is closed to agents", mend)


def policy_change(change: Change, policy: Policy) -> Iterator[Violation]:
    paths = [file.path for file in change.charged if is_policy_path(file.path)]
    if paths and change.signature and change.role != "maintainer":
        message = "is policy, which only a maintainer's key may change"
        for path in paths:
            yield change.violation("policy-change", path, message, ASK_A_MAINTAINER)
    elif paths:
        yield from unfit_policy(change, policy)
    elif policy.error:
        message = f"the policy in force cannot be read: {policy.error.message}"
        mend = f"A maintainer has to mend it first. {policy.error.hint}"
        yield change.violation("policy-change", CONFIG_PATH, message, mend)


def unfit_policy(change: Change, policy: Policy) -> Iterator[Violation]:
    """What would go wrong if the policy in this change came into force."""
    new = Policies(change.store).at(change.tree)
    if new.error:
        yield change.violation("policy-change", CONFIG_PATH, new.error.message, new.error.hint)
    if new.keyring.files == policy.keyring.files:
        return
    for path, problem in new.keyring.problems:
        if (path, problem) not in policy.keyring.problems:
            mend = "Remove the file, and add the key with `gitaudit key add`."
            yield change.violation("policy-change", f"{KEYS_PATH}/{path}", problem, mend)
    if (policy.keyed or new.keyed) and all(key.role != "maintainer" for key in new.keyring.keys):
        mend = "Add another maintainer first, with `gitaudit key add maintainer NAME KEY`."
        yield change.violation("policy-change", KEYS_PATH, "no maintainer would remain", mend)
