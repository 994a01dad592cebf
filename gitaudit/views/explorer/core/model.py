"""What the explorer points at and lists: targets, and the runs of a report."""

from functools import cached_property
from typing import NamedTuple

from gitaudit.report.model import Finding, Iteration, Report, Run, Tally, tally
from gitaudit.transcripts.stored import Address


class Target(NamedTuple):
    """A run, an iteration or a row, with the repository that holds it."""

    repository: str
    run: str
    iteration: int | None = None
    row: int | None = None

    @property
    def address(self) -> str:
        return str(Address(self.run, self.iteration, self.row))

    @property
    def whole_run(self) -> "Target":
        return Target(self.repository, self.run)

    def at(self, iteration: int | None, row: int | None = None) -> "Target":
        """Return another target in the same run."""
        return Target(self.repository, self.run, iteration, row)


class RunData:
    """One run's records and findings. Its `run` is None until the run's first commit."""

    def __init__(self, repository: str, run: str) -> None:
        self.repository = repository
        self.id = run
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


def runs_of(report: Report) -> dict[Target, RunData]:
    """Split a report by run."""
    runs: dict[Target, RunData] = {}

    def data_of(run: Run) -> RunData:
        return runs.setdefault(Target(run.repository, run.id), RunData(run.repository, run.id))

    for run in report.runs:
        data_of(run).verified = run
    for run in report.unverified:
        data_of(run).unverified = run
    # A run that two clones hold is listed under one of them, and a finding may name the other.
    by_id = {data.id: data for data in runs.values()}
    for finding in report.findings:
        for run_id in finding.runs:
            if data := runs.get(Target(finding.repository, run_id)) or by_id.get(run_id):
                data.findings.append(finding)
    return runs
