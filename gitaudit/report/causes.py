"""Gathers findings by their cause, so that the reader sees one item for each."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from gitaudit.report.model import Finding, FindingKind, Iteration, Run
from gitaudit.util.grouping import grouped

Kind = FindingKind
_UNTRUSTED = (
    Kind.BAD_SIGNATURE,
    Kind.REVOKED_SIGNER,
    Kind.UNKNOWN_SIGNER,
    Kind.UNSIGNED,
    Kind.UNVERIFIED,
)
_ABOUT_A_COMMIT = (
    *_UNTRUSTED,
    Kind.VIOLATION,
    Kind.AGENT_POLICY_CHANGE,
    Kind.POLICY_CHANGE,
    Kind.ALTERED_RECORD,
    Kind.CODE_ALTERED,
    Kind.BACKDATED,
)
_OF_A_STRUGGLE = (
    Kind.DECIDE,
    Kind.BLOCKED,
    Kind.REPEATED_ATTEMPTS,
    Kind.STOPPED,
    Kind.SLOWING,
    Kind.DEBUGGING,
)
"""In the order of which best says what is wrong with the task."""
_ABOUT_A_TASK = (
    *_OF_A_STRUGGLE,
    Kind.CHURN,
    Kind.FRESH_CHECK_FAILED,
    Kind.NO_CHANGE,
    Kind.TESTS_WEAKENED,
    Kind.TESTS_DELETED,
    Kind.CHECKS_CHANGED,
    Kind.LARGE_DIFF,
    Kind.COST_OUTLIER,
)
_NEVER_FOLDED = (Kind.DECIDE, Kind.BLOCKED, Kind.NOT_RESTORED, Kind.WAIVER, Kind.UNMERGED)
"""These need their own next step, whoever made the commit."""


class Cause(NamedTuple):
    lead: Finding
    """The finding that names the cause, and has the command to run."""
    also: Sequence[Finding] = ()


def causes_of(findings: Sequence[Finding], runs: Sequence[Run]) -> list[Cause]:
    """Return one item for each untrusted run, faulty commit, task or other cause, urgent first.

    The runs tell a task in two runs from two tasks that share an id.
    """
    raised = {item.commit for item in findings}
    iterations = {
        (each.commit, each.record.task): each
        for run in (runs if findings else ())
        for each in run.iterations
        if each.commit in raised
    }
    untrusted = {each.commit: each.record.run for each in iterations.values() if not each.verified}
    untrusted |= {
        item.commit: item.run
        for item in findings
        if item.kind in _UNTRUSTED and item.commit and item.run
    }
    distrusted_runs = {item.run for item in findings if item.kind in _UNTRUSTED}

    def cause(item: Finding) -> Hashable:
        run = untrusted.get(item.commit or "")
        if run and run in distrusted_runs and item.kind not in _NEVER_FOLDED:
            return "untrusted", run
        if item.commit and item.kind in _ABOUT_A_COMMIT:
            return "commit", item.commit
        return _task_of(item, iterations.get((item.commit or "", item.task or ""))) or item

    groups = grouped(findings, lambda item: (item.repository, cause(item))).values()
    causes = [_with_a_lead(group) for group in groups]
    return sorted(causes, key=_urgency)


def _task_of(item: Finding, iteration: Iteration | None) -> Hashable:
    """Return what identifies the task that a finding is a symptom of, if it is one."""
    if item.kind not in _ABOUT_A_TASK or not item.commit:
        return None
    if not item.task or not item.run:  # another tool's commit
        return "work", item.commit
    if item.kind is Kind.STOPPED and not (iteration and iteration.failed):
        return None  # the run ended for a reason of its own
    return "task", iteration.task_key if iteration else (item.run, item.task)


def _with_a_lead(group: Sequence[Finding]) -> Cause:
    """Lead with what explains the rest and, among findings of one kind, with the newest."""

    def aptness(item: Finding) -> tuple[int, int]:
        if item.kind in _ABOUT_A_COMMIT:
            return 0, item.kind.rank
        if item.kind in _OF_A_STRUGGLE:
            return 1, _OF_A_STRUGGLE.index(item.kind)
        return 2, item.kind.rank

    newest_first = group[::-1]
    lead, *also = sorted(newest_first, key=aptness)
    return Cause(lead, also)


def _urgency(cause: Cause) -> tuple[int, int]:
    """Rank a cause by its lead, or by a stop that it brought about."""
    rank = cause.lead.kind.rank
    stops = [item.kind.rank for item in cause.also if item.kind is Kind.STOPPED]
    return min([rank, *stops]), rank
