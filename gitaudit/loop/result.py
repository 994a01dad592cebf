"""How an iteration turned out, and why."""

from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.agents.events import Outcome
from gitaudit.agents.signal import read_signal
from gitaudit.gate.violation import Violation
from gitaudit.record import Checks

_MAX_VIOLATIONS = 20


class Result(NamedTuple):
    status: str
    reason: str | None = None
    detail: str = ""
    """For the log and the next attempt: a check's output, or what the gate said."""
    checks: Checks | None = None
    advice: str = ""
    """For the next attempt alone."""

    @property
    def done(self) -> bool:
        return self.status == "done"


def claimed(outcome: Outcome, task_id: str, *, changed: bool) -> Result:
    """What the agent says of its work, before the gate and the checks have their say."""
    if outcome.failure:
        return Result(outcome.failure.status, outcome.failure.message)
    signal = read_signal(outcome.final_message, task_id)
    if signal is None:
        return Result("unfinished", "the agent's final message gave no signal")
    reason = signal.reason or "the agent gave no reason"
    if signal.kind == "no-change":
        return Result("done", f"no change needed: {reason}")
    if signal.kind != "done":
        return Result(signal.kind, reason)
    if not changed:
        return Result(
            "unfinished",
            "the agent said DONE and changed nothing",
            advice="If the task needs no change, the signal is NO-CHANGE:why.",
        )
    return Result("done")


def refused(violations: Sequence[Violation]) -> Result:
    first, *others = map(described, violations[:_MAX_VIOLATIONS])
    hints = dict.fromkeys(found.hint for found in violations[:_MAX_VIOLATIONS])
    return Result("refused", first, "\n".join(others), advice="\n".join(hints))


def described(violation: Violation) -> str:
    path = violation.path if violation.path and violation.path not in violation.message else ""
    return ": ".join(filter(None, (violation.rule, path, violation.message)))
