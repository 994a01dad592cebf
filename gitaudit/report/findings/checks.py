"""Finds records that say less than they seem to: other checks ran, or on other code."""

from collections.abc import Iterable, Iterator, Sequence

from gitaudit.record import Record
from gitaudit.report.model import Finding, FindingKind, Note, Run
from gitaudit.trailers import quote
from gitaudit.util.text import listed, one_line

_COMMAND_WIDTH = 60


def altered_code(commit: str, record: Record) -> Finding:
    short = commit[:8]
    message = f"{short} no longer holds the code that {record.task} was checked with"
    evidence = "It was amended, or a conflict was resolved in it, after the agent recorded it."
    command = f"gitaudit show {short}"
    return Finding(
        FindingKind.CODE_ALTERED, commit, message, command, evidence, record.run, record.task
    )


def edited_trailers(commit: str, signed: Record, written: Record) -> Finding:
    fields = zip(signed._fields, signed, written, strict=True)
    differing = ", ".join(field for field, one, another in fields if one != another)
    message = f"The trailers of {commit[:8]} are not those of its signed log entry"
    evidence = f"They differ in {differing}. The entry is what counts."
    command = f"git show {commit[:8]}"
    return Finding(
        FindingKind.ALTERED_RECORD, commit, message, command, evidence, signed.run, signed.task
    )


def find_other_checks(runs: Sequence[Run]) -> Iterator[Finding | Note]:
    """Say where a run's checks were not the committed ones, or had failed before it began."""
    for run in runs:
        ran = [check for each in run.iterations for check in each.record.check_runs or ()]
        added = _commands(check.command for check in ran if not check.committed)
        skipping = [each for each in run.iterations if each.done and each.record.skipped_checks]
        if skipping and ran:
            tasks = listed([each.record.task for each in skipping])
            skipped = _commands(skipping[-1].record.skipped_checks or ())
            message = f"The committed checks did not run for {tasks}"
            used = _commands(check.command for check in ran)
            evidence = f"loop.toml names {skipped}, but the run had only {used}."
            yield Finding.about(skipping[-1], FindingKind.NO_CHECKS, message, evidence)
        elif added:
            yield Note(f"Run {run.id} had checks that are not in loop.toml: {added}.")
        if failing := _commands(check.command for check in ran if check.failed_before):
            yield Note(f"These checks already failed before run {run.id}: {failing}.")


def _commands(commands: Iterable[str]) -> str:
    lines = (one_line(quote(command), _COMMAND_WIDTH) for command in dict.fromkeys(commands))
    return listed([f"`{line}`" for line in lines], 3)
