"""Times the steps of an iteration, such as Thinking and Testing."""

import time
from collections.abc import Callable

from gitaudit.agents.events import Event
from gitaudit.agents.step_tracker import StepTracker

_MIN_RECORDED_SECONDS = 0.05


class StepClock:
    def __init__(self, on_step: Callable[[str], None]) -> None:
        self._on_step = on_step
        self._started = time.monotonic()
        self._counted_until = self._started
        self._step: str | None = None
        self._spent: dict[str, float] = {}
        self._tracker = StepTracker()

    def enter(self, step: str) -> None:
        """Begin one of the loop's own steps."""
        self._book(self._step)
        self._show(step)

    def follow(self, event: Event) -> None:
        """Move on with an event of the agent, which may say what the time before it was for."""
        if finished := self._tracker.add(event):
            self._book(finished)
        self._show(self._tracker.step)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def spent(self) -> dict[str, float] | None:
        """Return the seconds spent in each step, without those too short to record."""
        self._book(self._step)
        steps = {step: took for step, took in self._spent.items() if took >= _MIN_RECORDED_SECONDS}
        return steps or None

    def _show(self, step: str) -> None:
        if step != self._step:
            self._step = step
            self._on_step(step)

    def _book(self, step: str | None) -> None:
        now = time.monotonic()
        if step:
            self._spent[step] = self._spent.get(step, 0) + now - self._counted_until
        self._counted_until = now
