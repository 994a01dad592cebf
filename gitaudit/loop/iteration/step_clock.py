"""Times an iteration by its steps."""

import time
from collections.abc import Callable

_WORTH_NAMING = 0.05


class StepClock:
    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce = announce
        self._started = self._since = time.monotonic()
        self._step: str | None = None
        self._spent: dict[str, float] = {}

    def enter(self, step: str) -> None:
        if step != self._step:
            self._count()
            self._step = step
            self._announce(step)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def spent(self) -> dict[str, float] | None:
        self._count()
        return {
            step: spent for step, spent in self._spent.items() if spent >= _WORTH_NAMING
        } or None

    def _count(self) -> None:
        now = time.monotonic()
        if self._step:
            self._spent[self._step] = self._spent.get(self._step, 0) + now - self._since
        self._since = now
