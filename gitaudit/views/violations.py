"""Refusals: the rule, the commit, the path, the lines, and how to mend it. Hooks load this."""

from collections.abc import Callable, Sequence

from gitaudit.gate.violation import Violation
from gitaudit.util.text import one_line

Paint = Callable[[str, str], str]


def format_violations(
    violations: Sequence[Violation], paint: Paint = lambda text, _: text, limit: int | None = None
) -> str:
    """One block for each. A mend that the next violation shares is said once, after both."""
    lines = []
    shown = violations[:limit]
    for found, following in zip(shown, [*shown[1:], None], strict=False):
        where = [
            found.commit and paint(found.commit[:12], "yellow"),
            found.path and _path(found.path),
        ]
        place = "".join(f" {part}" for part in where if part)
        lines.append(f"{paint(found.rule, 'red')}{place}: {one_line(found.message)}")
        lines += [f"    {one_line(line)}" for line in found.lines]
        if found.hint and (following is None or following.hint != found.hint):
            lines += [f"  {paint('hint:', 'cyan')} {one_line(found.hint)}", ""]
    if len(violations) > len(shown):
        lines.append(
            f"… and {len(violations) - len(shown):,} more; `gitaudit verify` lists them all."
        )
    return "\n".join(lines).rstrip()


def github_annotations(violations: Sequence[Violation]) -> list[str]:
    """Workflow commands that make GitHub show each violation beside its file."""
    annotations = []
    for found in violations:
        facts = {"file": found.path, "line": found.line, "title": found.rule}
        properties = ",".join(
            f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in facts.items()
            if value
        )
        text = f"{(found.commit or '')[:12]}: {found.message}. {found.hint}"
        annotations.append(f"::error {properties}::{_escaped(text)}")
    return annotations


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _path(path: str) -> str:
    return path if path.isprintable() else ascii(path)
