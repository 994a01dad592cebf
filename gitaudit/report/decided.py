"""Adds people's decisions to a report, and takes out the findings that they close."""

from collections.abc import Iterator, Mapping, Sequence

from gitaudit.git.objects import promisor_remote
from gitaudit.git.repo import Repo
from gitaudit.history.decisions import Decision, Decisions
from gitaudit.history.window import Tips
from gitaudit.report.findings.diffs import find_explained
from gitaudit.report.findings.quality import find_quality_problems
from gitaudit.report.model import Finding, FindingKind, Run, grouped
from gitaudit.report.repository import RepositoryReport
from gitaudit.review.notes import Review

SHARED_KINDS = (FindingKind.NO_CHECKS, FindingKind.TESTS_CHANGED)
"""One such finding speaks for several tasks of a run, though it names only one as its own."""
_ABOUT_A_RUN = (FindingKind.LIMIT, FindingKind.STOPPED, FindingKind.NO_END)


def with_decisions(part: RepositoryReport, repo: Repo, tips: Tips) -> RepositoryReport:
    """Return the report with each decision. Only one that a person's key signed closes anything."""
    if not part.runs:
        return part
    # A partial clone would fetch the log of every branch.
    branches = () if promisor_remote(repo) else tips.named.values()
    commits = filter(None, [repo.resolve("HEAD"), *branches])
    logged = Decisions(repo, commits, since=min(run.started for run in part.runs))
    decisions = {
        each.address: decision
        for run in part.runs
        for each in run.iterations
        if (decision := logged.on(each.record))
    }
    if not decisions:
        return part
    reviews = dict(part.source.reviews)
    for address, decision in decisions.items():
        reviews[address] = reviews.get(address, Review())._replace(decision=decision)
    signed = {address: decision for address, decision in decisions.items() if decision.signed}
    reviewed = [run for run in part.runs if any(each.address in signed for each in run.iterations)]
    still_open = list(_still_open(part.findings, reviewed, signed))
    regrouped = [item for run in reviewed for item in find_shared_problems(_undecided(run, signed))]
    part = part._replace(source=part.source._replace(reviews=reviews), findings=still_open)
    return part.with_items(regrouped, repo)


def find_shared_problems(run: Run) -> list[Finding]:
    """Return the findings of SHARED_KINDS about just the iterations that `run` holds."""
    found = [*find_quality_problems([run]), *find_explained(run)]
    return [item for item in found if item.kind in SHARED_KINDS]


def _undecided(run: Run, decisions: Mapping[str, Decision]) -> Run:
    others = [each for each in run.iterations if each.address not in decisions]
    return run._replace(iterations=others)


def _still_open(
    findings: Sequence[Finding], runs: Sequence[Run], decisions: Mapping[str, Decision]
) -> Iterator[Finding]:
    """Yield the findings that no decision closes, less those that the tasks of `runs` share."""
    ids = {run.id for run in runs}
    iterations = [each for run in runs for each in run.iterations]
    by_task = grouped(iterations, lambda each: (each.record.run, each.record.task))
    by_commit = grouped(iterations, lambda each: each.commit)
    for item in findings:
        if item.kind in SHARED_KINDS and item.run in ids:
            continue
        # A finding about a squash is about all of its tasks.
        about = by_commit.get(item.commit or "") or by_task.get((item.run or "", item.task or ""))
        is_decided = about and all(
            each.address in decisions for each in about if not each.record.only_closes
        )
        is_own = about and any(each.address in decisions for each in about)
        if not (is_decided and is_own) or item.kind.is_integrity or item.kind in _ABOUT_A_RUN:
            yield item
