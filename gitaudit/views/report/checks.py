"""Says what an iteration's checks showed, and whether that still holds for its commit."""

from collections.abc import Iterator, Sequence

from gitaudit.report.model import Code, Iteration
from gitaudit.trailers import quote
from gitaudit.util.grouping import grouped
from gitaudit.util.text import listed

_CODE_TEXTS = {
    Code.REBASED: "checks passed before the rebase",
    Code.UNPROVEN: "code not proven",
    Code.ALTERED: "code altered after its checks",
}


def code_text(iteration: Iteration) -> str:
    """Say how the commit's code relates to what was checked. Nothing, if it is the very same."""
    if iteration.code is Code.REBASED and not iteration.record.checks:
        return "rebased"
    return _CODE_TEXTS.get(iteration.code, "") if iteration.code else ""


def code_texts(iterations: Sequence[Iteration]) -> Iterator[str]:
    """Yield each `code_text` of these iterations, with its tasks unless it applies to all."""
    groups = grouped((each for each in iterations if each.done), code_text)
    for text, members in groups.items():
        tasks = listed([each.record.task for each in members])
        if text:
            yield text if len(groups) == 1 else f"{tasks}: {text}"


def checks_text(iteration: Iteration, form: str = "{} of {} checks passed") -> str:
    """Return the count of checks in this form, qualified by `code_text`."""
    checks = iteration.record.checks
    if not checks or iteration.code is Code.ALTERED:
        return code_text(iteration)
    count = form.format(*checks)
    if iteration.code is Code.REBASED:
        return f"{count} before the rebase"
    return f"{count} in the run; code not proven" if iteration.code is Code.UNPROVEN else count


def command_lines(iteration: Iteration) -> Iterator[str]:
    """Yield a line for each check that ran, and for each committed one that did not."""
    record = iteration.record
    for check in record.check_runs or ():
        verdict = "ran on other code" if iteration.code is Code.ALTERED else check.verdict
        yield f"{verdict}: {quote(check.command)}"
    for command in record.skipped_checks or ():
        yield f"not run, though loop.toml names it: {quote(command)}"
