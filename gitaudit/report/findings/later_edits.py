"""Finds commits after a run that edited or removed its entries in the log."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.audit import audit
from gitaudit.gate.waivers import TRAILER
from gitaudit.git.diff import TreeEntry, commit_changes
from gitaudit.git.graph import commits_touching, parents_of
from gitaudit.git.log import search_commits
from gitaudit.git.repo import Repo
from gitaudit.log.layout import divide, for_archive, is_log_file, normalise
from gitaudit.report.findings.integrity import gate_findings
from gitaudit.report.model import Finding, FindingKind, Run


def find_later_edits(repo: Repo, run: Run, tips: Sequence[str], log: LogConfig) -> list[Finding]:
    """Return the rules that those commits broke, or the waivers that excused them."""
    later = [*tips, f"^{run.iterations[-1].commit}"]
    edits = set(_edits(repo, run.id, later, log))
    if not edits:
        return []
    waiving = {commit.id for commit in search_commits(repo, later, [f"{TRAILER}:"])}
    found: list[Finding] = []
    for judgement in audit(repo, edits | waiving):
        relevant = judgement._replace(
            violations=judgement.violations if judgement.commit.id in edits else [],
            waivers=[waiver for waiver in judgement.waivers if waiver.commit in edits],
        )
        found += gate_findings(relevant)
    evidence = "It came after the run, and changed the run's entries in the log."
    return [
        item._replace(run=run.id, evidence=f"{item.evidence} {evidence}")
        if item.kind is FindingKind.VIOLATION
        else item._replace(run=run.id)
        for item in found
    ]


def _edits(repo: Repo, run: str, revisions: Sequence[str], log: LogConfig) -> Iterator[str]:
    """Yield the commits that lack an entry of the run which one of their parents has."""
    names_run = re.compile(rb"(?m)^- \*\*Harness\*\*: .*, run %s, " % re.escape(run.encode()))

    def entries(files: Iterable[TreeEntry | None]) -> set[bytes]:
        texts = (repo.objects.blob(file.id) or b"" for file in files if file)
        return {
            entry
            for text in texts
            if run.encode() in text
            for entry in divide(normalise(text), for_archive(log)).entries
            if names_run.search(entry)
        }

    # The parents that this walk gives skip the commits that it left out.
    graph = parents_of(repo, commits_touching(repo, revisions, [log.path, log.archive]))
    pairs = [(commit, parent) for commit, parents in graph.items() for parent in parents]
    for (commit, _), changes in zip(pairs, commit_changes(repo, pairs), strict=True):
        logs = [change for change in changes if is_log_file(change.path, log)]
        before = entries(change.old for change in logs)
        if before and before - entries(change.new for change in logs):
            yield commit
