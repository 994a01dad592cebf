"""How an iteration turned out, and why."""

from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.agents.events import Outcome
from gitaudit.agents.question import closing_question, last_sentence
from gitaudit.agents.signal import read_signal
from gitaudit.gate.violation import Violation
from gitaudit.leaks.allowed import ALLOWED_PATH
from gitaudit.leaks.scan import Leak
from gitaudit.record import CheckRun, Checks, IterationStatus, Replay
from gitaudit.replay.excerpt import failure_excerpt
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import listed

_MAX_VIOLATIONS = 20
_MIN_LINES = 5


class Result(NamedTuple):
    status: IterationStatus
    reason: str | None = None
    detail: str = ""
    """A check's output or the gate's findings. Views show its `excerpt`."""
    checks: Checks | None = None
    advice: str = ""
    """How to fix it. This is shown to the next attempt, and is not logged."""
    check_runs: tuple[CheckRun, ...] = ()
    replay: Replay | None = None
    tests_changed: str | None = None
    more_outputs: tuple[tuple[str, str], ...] = ()
    """A heading and the output for each failed command that `reason` does not name."""

    @property
    def done(self) -> bool:
        return self.status == "done"

    def excerpt(self, lines: int, characters: int = 3500) -> list[str]:
        """Return what failed, masked, in about that much room. Each command gets a share."""
        outputs = [("", self.detail)] if self.detail else []
        outputs += self.more_outputs
        shown = []
        for heading, output in outputs:
            if heading:
                shown.append(mask_secrets(heading))
            share = max(lines // len(outputs), _MIN_LINES)
            shown += failure_excerpt(output, share, characters // len(outputs))
        return shown

    def with_checks_of(self, other: "Result") -> "Result":
        return self._replace(
            checks=other.checks,
            check_runs=other.check_runs,
            replay=other.replay,
            tests_changed=other.tests_changed,
        )


def reported_result(outcome: Outcome, task_id: str, *, changed: bool) -> Result:
    """Return the result that the agent reports, before the gate and the checks have run."""
    if outcome.failure:
        return Result(outcome.failure.status, outcome.failure.message)
    signal = read_signal(outcome.final_message, task_id)
    if signal is None:
        return _result_without_signal(outcome.final_message, changed)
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


def _result_without_signal(message: str, changed: bool) -> Result:
    if question := closing_question(message, after_work=changed):
        return Result("decide", question)
    reason = "the agent's final message gave no signal"
    if sentence := last_sentence(message):
        reason += f'; it ended: "{sentence}"'
    return Result("unfinished", reason)


def refused_result(violations: Sequence[Violation]) -> Result:
    """Return the result of work that the gate refused. The first violation is its reason."""
    shown = violations[:_MAX_VIOLATIONS]
    first, *others = map(_describe, shown)
    hints = dict.fromkeys(violation.hint for violation in shown)
    return Result("refused", first, "\n".join(others), advice="\n".join(hints))


def leak_result(leaks: Sequence[Leak]) -> Result:
    """Return the result of work that holds credentials. The first one is its reason."""
    first, *others = leaks
    lines = listed(list(dict.fromkeys(f"`{leak.kind} {leak.path}`" for leak in leaks)))
    allow = f"To allow this, a person can add {lines} to {ALLOWED_PATH}, one to a line."
    return Result(
        "refused",
        mask_secrets(str(first)),  # the path itself may hold it
        mask_secrets("\n".join([*map(str, others), allow])),
        advice=(
            "Take the value out, and read it at run time from the environment or an ignored file. "
            "In an example, write a plain placeholder such as YOUR_API_KEY."
        ),
    )


def conflict_result(paths: Sequence[str], branch: str) -> Result:
    """Return the result of work that conflicts with newer commits on `branch`."""
    return Result(
        "unfinished",
        f"the work conflicts with {branch} in {listed(paths)}",
        advice="Those files now hold conflict markers. Resolve them, and keep both sides' intent.",
    )


def _describe(violation: Violation) -> str:
    if violation.path and violation.path not in violation.message:
        return f"{violation.rule}: {violation.path}: {violation.message}"
    return f"{violation.rule}: {violation.message}"
