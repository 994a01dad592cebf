"""One run's share of a report."""

from functools import cached_property

from gitaudit.report.model import Finding, Iteration, Report, Run, Tally, tally
from gitaudit.views.explorer.target import Target


class RunEntry:
    """It holds no `run` until the run's first commit."""

    def __init__(self, repository: str, run: str) -> None:
        self.repository, self.id = repository, run
        self.verified: Run | None = None
        self.unverified: Run | None = None
        self.findings: list[Finding] = []

    @property
    def target(self) -> Target:
        return Target(self.repository, self.id)

    @property
    def run(self) -> Run | None:
        return self.verified or self.unverified

    @cached_property
    def tally(self) -> Tally | None:
        return self.verified and tally(self.verified.iterations)

    @cached_property
    def iterations(self) -> list[Iteration]:
        both = (each for run in (self.verified, self.unverified) if run for each in run.iterations)
        return sorted(both, key=lambda each: each.record.iteration)


def entries_of(report: Report) -> dict[Target, RunEntry]:
    entries: dict[Target, RunEntry] = {}

    def entry_of(run: Run) -> RunEntry:
        return entries.setdefault(Target(run.repository, run.id), RunEntry(run.repository, run.id))

    for run in report.runs:
        entry_of(run).verified = run
    for run in report.unverified:
        entry_of(run).unverified = run
    # A run that two clones hold is listed under one, which need not be the one that an item names.
    by_id = {entry.id: entry for entry in entries.values()}
    for item in report.findings:
        named = Target(item.repository, item.run or "")
        entry = entries.get(named) or by_id.get(named.run)
        if entry and not (item.kind == "no-end" and entry.run and entry.run.live):
            entry.findings.append(item)
    return entries
