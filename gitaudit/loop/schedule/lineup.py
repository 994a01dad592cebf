"""The run's agent and its fallbacks: which of them works next, and when."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitaudit.agents.adapter import Adapter
from gitaudit.agents.events import Failure
from gitaudit.git.write import Signing
from gitaudit.record import Fallback
from gitaudit.util.errors import GitauditError

_FIRST_BACK_OFF = 15.0
_MAX_DOUBLINGS = 6
# An agent that should be back this soon after it first failed is waited for, and not replaced.
_PATIENCE_SECONDS = 300.0
# While another agent works, one that gave no time for its return is tried this often.
_RECHECK_SECONDS = 3600.0


class Agent(NamedTuple):
    adapter: Adapter
    model: str | None
    command: str | None
    signing: Signing

    @property
    def label(self) -> str:
        """Such as `codex` or `claude:sonnet`, as `fallback` has it."""
        return f"{self.adapter.name}:{self.model}" if self.model else self.adapter.name


class Turn(NamedTuple):
    """Who works next. `not_before` is infinite if no agent is expected back."""

    agent: Agent
    not_before: float = 0
    waiting_for: str = ""


class _Absence(NamedTuple):
    reason: str
    failures: int
    since: float
    back_at: float
    """Infinite if waiting will not help."""
    next_try: float


class Lineup:
    """Remembers which agents their providers have turned away."""

    def __init__(
        self, first: Agent, fallbacks: Sequence[Agent], unfit: Mapping[str, GitauditError]
    ) -> None:
        self.first = first
        others = {agent.label: agent for agent in fallbacks if agent.label != first.label}
        self.fallbacks = list(others.values())
        self.unfit = unfit
        """Why each fallback that is left out cannot run here."""
        self._absences: dict[str, _Absence] = {}

    @property
    def agents(self) -> list[Agent]:
        return [self.first, *self.fallbacks]

    def note(self, agent: Agent, failure: Failure | None, now: float) -> None:
        """Note how a start of the agent ended."""
        before = self._absences.pop(agent.label, None)
        if not failure or not failure.is_providers:
            return
        failures = before.failures + 1 if before else 1
        back_at = next_try_at(failure, failures, now)
        self._absences[agent.label] = _Absence(
            reason=failure.message,
            failures=failures,
            since=before.since if before else now,
            back_at=back_at or math.inf,
            next_try=back_at or now + _RECHECK_SECONDS,
        )

    def next_turn(self, now: float) -> Turn:
        """Return the first agent that can work now or very soon, or else the first to be back."""
        waits = []
        for agent in self.agents:
            absence = self._absences.get(agent.label)
            if not absence or absence.next_try <= now:
                return Turn(agent)
            wait = Turn(agent, absence.back_at, absence.reason)
            if absence.back_at - absence.since <= _PATIENCE_SECONDS:
                return wait
            waits.append(wait)
        return min(waits, key=lambda turn: turn.not_before)

    def fallback_note(self, agent: Agent) -> Fallback | None:
        """Return whom the agent stands in for and why, or None if it is the run's own."""
        absence = self._absences.get(self.first.label)
        if not absence or agent.label == self.first.label:
            return None
        return Fallback(self.first.label, absence.reason)

    def absences(self) -> list[str]:
        """Return a line for each agent that was turned away, with the reason."""
        return [f"{label}: {absence.reason}" for label, absence in self._absences.items()]


def next_try_at(failure: Failure, failures: int, now: float) -> float | None:
    """Return when to try again after that many failures in a row; None if waiting will not help."""
    back_off = now + _FIRST_BACK_OFF * 2.0 ** min(failures - 1, _MAX_DOUBLINGS)
    if failure.resets_at is None:
        return back_off if failure.passes_by_itself else None
    # If the limit comes straight back, the provider's clock or its advice is wrong.
    return failure.resets_at + 1 if failures == 1 else max(failure.resets_at + 1, back_off)
