"""Reports what the closing check of each run found in a fresh checkout."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from gitaudit.git.repo import Repo
from gitaudit.history.query import find_records, recent_records
from gitaudit.record import FreshCheck
from gitaudit.report.model import Finding, FindingKind, Run

_FAILED = "Gitaudit-Fresh-Check: failed"


def fresh_check_failures(repo: Repo, runs: Sequence[Run]) -> Iterator[Finding]:
    """Yield a finding for each failure, about the commit that caused it if that is known."""
    for run in runs:
        if (result := run.fresh_check) and result.state == "failed":
            last = run.iterations[-1].commit
            yield _finding(run.id, result, _first_to_fail(repo, run, result) or last, last)


def failures_found_later(repo: Repo, runs: Sequence[Run], tips: Sequence[str]) -> Iterator[Finding]:
    """Yield the failures that these iterations caused, where `runs` lacks the last record."""
    for run in runs:
        done = {each.record.iteration: each.commit for each in run.iterations if each.done}
        if run.stop or not done:
            continue
        later = [*tips, f"^{run.iterations[-1].commit}"]
        records = find_records(repo, later, _FAILED, with_closing=True, all_branches=True)
        with closing(records):
            last = next((each for each in records if each.record.run == run.id), None)
        if last and (result := last.record.fresh_check) and result.iteration in done:
            yield _finding(run.id, result, done[result.iteration], last.commit)


def fresh_check_notes(runs: Sequence[Run]) -> Iterator[str]:
    """Yield one note about the newest run that was checked, if its result is not known."""
    results = [(run.id, run.fresh_check) for run in runs if run.fresh_check]
    for run, result in results[-1:]:
        if result.state == "unknown":
            yield (
                f"Whether run {run} works in a fresh checkout is not known: {result.reason}. "
                f"{result.advice}"
            )


def _first_to_fail(repo: Repo, run: Run, result: FreshCheck) -> str | None:
    if result.iteration is None:
        return None
    for iteration in run.iterations:
        if iteration.record.iteration == result.iteration:
            return iteration.commit
    wanted = (run.id, result.iteration)
    with closing(recent_records(repo, [run.iterations[0].commit], run.id)) as earlier:
        found = (each for each in earlier if (each.record.run, each.record.iteration) == wanted)
        return next((each.commit for each in found), None)


def _finding(run: str, result: FreshCheck, commit: str, last: str) -> Finding:
    since = f" since {result.task}" if result.task else ""
    message = f"The checks fail in a fresh checkout{since}"
    evidence = f"{result.reason}. {result.advice}"
    command = f"gitaudit show {last[:8]}"  # its log entry has the output
    kind = FindingKind.FRESH_CHECK_FAILED
    return Finding(kind, commit, message, command, evidence, run, result.task)
