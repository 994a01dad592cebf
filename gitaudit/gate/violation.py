"""The rule ids, and the violation that a rule reports."""

from typing import Literal, NamedTuple, get_args

Rule = Literal[
    "log-append-only",
    "generated-path",
    "signature",
    "iteration-record",
    "one-commit-per-task",
    "protected-path",
    "policy-change",
    "history-rewrite",
]
RULES: tuple[Rule, ...] = get_args(Rule)


class Violation(NamedTuple):
    rule: Rule
    commit: str | None
    """None for a change that is not committed yet."""
    path: str | None
    message: str
    hint: str = ""
    lines: tuple[str, ...] = ()
    """The lines at fault, each like `-12: text` or `+12: text`."""

    @property
    def line(self) -> int | None:
        """Return the number of the first line at fault, if there is one."""
        number = self.lines[0][1:].partition(":")[0] if self.lines else ""
        return int(number) if number.isdecimal() else None

    def as_json(self) -> dict[str, object]:
        """Return the fields under their JSON names, in which the hint is `mend`."""
        return {"mend" if name == "hint" else name: value for name, value in self._asdict().items()}
