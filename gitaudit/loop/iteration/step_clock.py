"""Times the steps of an iteration, such as Thinking and Testing."""

import time
from collections.abc import Callable

_MIN_RECORDED_SECONDS = 0.05


class StepClock:
    def __init__(self, on_step: Callable[[str], None]) -> None:
        self._on_step = on_step
        self._started = time.monotonic()
        self._counted_until = self._started
        self._step: str | None = None
        self._spent: dict[str, float] = {}

    def enter(self, step: str) -> None:
        if step != self._step:
            self._count()
            self._step = step
            self._on_step(step)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def spent(self) -> dict[str, float] | None:
        """Return the seconds spent in each step, without those too short to record."""
        self._count()
        steps = {step: took for step, took in self._spent.items() if took >= _MIN_RECORDED_SECONDS}
        return steps or None

    def _count(self) -> None:
        now = time.monotonic()
        if self._step:
            self._spent[self._step] = self._spent.get(self._step, 0) + now - self._counted_until
        self._counted_until = now
