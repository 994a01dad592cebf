"""The outcome of a replay."""

from typing import Literal, NamedTuple


class Replay(NamedTuple):
    """How the checks ended on a task's code, with the tests and harness that its parent had."""

    outcome: Literal["passed", "failed", "not replayed"]
    reason: str | None = None
    """Why it was not replayed."""
    tests: tuple[str, ...] = ()
    """The first of the old tests that fail, as far as the runner's output names them."""
    more_tests: int = 0
    failed_before: bool = False
    """Whether any of them failed on the parent's code too. Known only with `Tests changed`."""
    source_changed: bool = True

    @property
    def doubt(self) -> str:
        """What makes a changed test look bent, whatever the reason given."""
        if not self.source_changed:
            return "no source changed"
        return "failed before the task too" if self.failed_before else ""

    @property
    def summary(self) -> str:
        """Such as `passed`, `failed (no source changed): test_a` or `not replayed: why`."""
        doubt = f" ({self.doubt})" if self.doubt else ""
        reason = f": {self.reason}" if self.reason else ""
        return f"{self.outcome}{doubt}{reason}{self.names(': ')}"

    def names(self, lead: str = "") -> str:
        """Return the failing tests after `lead`, or nothing if none is named."""
        more = f" and {self.more_tests} more" if self.more_tests else ""
        return f"{lead}{', '.join(self.tests)}{more}" if self.tests else ""
