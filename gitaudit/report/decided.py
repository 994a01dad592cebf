"""Adds people's decisions to a report, and takes out the findings that they close."""

from collections.abc import Iterator, Mapping, Sequence

from gitaudit.git.objects import promisor_remote
from gitaudit.git.repo import Repo
from gitaudit.history.decisions import Decision, Decisions
from gitaudit.history.window import Tips
from gitaudit.report.model import Finding, Run
from gitaudit.report.own_findings import (
    ABOUT_A_RUN,
    SHARED_KINDS,
    find_shared_problems,
    with_subjects,
)
from gitaudit.report.repository import RepositoryReport
from gitaudit.review.notes import Review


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
        if address == decision.iteration:  # nobody accepted the failed attempts before it
            reviews[address] = reviews.get(address, Review())._replace(decision=decision)
    signed = {address: decision for address, decision in decisions.items() if decision.signed}
    reviewed = [run for run in part.runs if any(each.address in signed for each in run.iterations)]
    still_open = list(_still_open(part.findings, reviewed, signed))
    regrouped = [item for run in reviewed for item in find_shared_problems(_undecided(run, signed))]
    part = part._replace(source=part.source._replace(reviews=reviews), findings=still_open)
    return part.with_items(regrouped, repo)


def _undecided(run: Run, decisions: Mapping[str, Decision]) -> Run:
    others = [each for each in run.iterations if each.address not in decisions]
    return run._replace(iterations=others)


def _still_open(
    findings: Sequence[Finding], runs: Sequence[Run], decisions: Mapping[str, Decision]
) -> Iterator[Finding]:
    """Yield the findings that no decision closes, less those that the tasks of `runs` share."""
    ids = {run.id for run in runs}
    for item, subjects in with_subjects(findings, runs):
        if item.kind in SHARED_KINDS and item.run in ids:
            continue
        is_decided = any(each.address in decisions for each in subjects) and all(
            each.address in decisions for each in subjects if not each.record.only_closes
        )
        if not is_decided or item.kind.is_integrity or item.kind in ABOUT_A_RUN:
            yield item
