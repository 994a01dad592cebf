"""Formats violations: the rule, the commit, the path, the lines and a hint. Hooks load this."""

from collections.abc import Callable, Sequence

from gitaudit.gate.violation import Violation
from gitaudit.util.text import one_line

Paint = Callable[[str, str], str]


def format_violations(
    violations: Sequence[Violation], paint: Paint = lambda text, _: text, limit: int | None = None
) -> str:
    """Return a block for each violation. A shared hint is printed once, after the last."""
    lines = []
    shown = violations[:limit]
    for violation, following in zip(shown, [*shown[1:], None], strict=False):
        where = [
            violation.commit and paint(violation.commit[:12], "yellow"),
            violation.path and _path(violation.path),
        ]
        location = "".join(f" {part}" for part in where if part)
        lines.append(f"{paint(violation.rule, 'red')}{location}: {one_line(violation.message)}")
        lines += [f"    {one_line(line)}" for line in violation.lines]
        if violation.hint and (following is None or following.hint != violation.hint):
            lines += [f"  {paint('hint:', 'cyan')} {one_line(violation.hint)}", ""]
    if len(violations) > len(shown):
        lines.append(
            f"… and {len(violations) - len(shown):,} more; `gitaudit verify` lists them all."
        )
    return "\n".join(lines).rstrip()


def github_annotations(violations: Sequence[Violation]) -> list[str]:
    """Return the workflow commands that make GitHub show each violation by its file."""
    annotations = []
    for violation in violations:
        facts = {"file": violation.path, "line": violation.line, "title": violation.rule}
        properties = ",".join(
            f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in facts.items()
            if value
        )
        text = f"{(violation.commit or '')[:12]}: {violation.message}. {violation.hint}"
        annotations.append(f"::error {properties}::{_escaped(text)}")
    return annotations


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _path(path: str) -> str:
    return path if path.isprintable() else ascii(path)
