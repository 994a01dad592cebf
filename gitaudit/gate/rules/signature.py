"""`signature`: every commit is signed by a valid key of the policy."""

from collections.abc import Iterator
from typing import Final

from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Violation

RULE: Final = "signature"
_WAIVE = "a maintainer can then `gitaudit waive COMMIT signature --reason TEXT`."
REVOKED_HINT = f"Review the commit; {_WAIVE}"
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
    "revoked": (
        f"If it is yours, get a new key enrolled (`gitaudit key make --new`), then {_SIGN_AGAIN} "
        f"If it is not, review it; {_WAIVE}"
    ),
}


def check(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.signature and change.role is None:
        hint = _HINTS.get(change.signature.state, f"With a key from the policy, {_SIGN_AGAIN}")
        if change.signature.state == "unsigned" and change.records and change.records.records:
            hint = _REBASED_RECORD
        yield change.violation(RULE, None, change.signature.detail, hint)
