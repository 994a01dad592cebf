"""Finds commits after a run that edited or removed its entries in the log."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.audit import audit
from gitaudit.gate.judge import Judgement
from gitaudit.gate.rules import log_append_only
from gitaudit.gate.waivers import TRAILER
from gitaudit.git.diff import FileChange, TreeEntry, commit_changes
from gitaudit.git.graph import commits_touching, parents_of
from gitaudit.git.log import search_commits
from gitaudit.git.repo import Repo
from gitaudit.history.unreviewed import ITERATION_LINE, logs_at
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
        found += with_edited(repo, relevant, gate_findings(relevant), log)
    evidence = "It came after the run, and changed the run's entries in the log."
    return [
        item._replace(run=run.id, evidence=f"{item.evidence} {evidence}")
        if item.kind is FindingKind.VIOLATION
        else item._replace(run=run.id)
        for item in found
    ]


def later_edits_to(
    repo: Repo, runs: Iterable[Run], tips: Mapping[str, str], log: LogConfig
) -> Iterator[Finding]:
    """Yield the edits to just these iterations' entries, if their branch or HEAD still has one."""
    logs_of = cache(lambda tip: b"".join(map(normalise, logs_at(repo, tip).values())))
    for run in runs:
        addresses = {each.address for each in run.iterations}
        last = run.iterations[-1].commit
        written = _entries(logs_at(repo, last).values(), log, run.id)
        own = [entry for entry, address in written.items() if address in addresses]
        doubted = [
            tip
            for tip in dict.fromkeys(
                filter(None, [repo.resolve("HEAD"), tips.get(run.branch or "")])
            )
            if not all(entry in logs_of(tip) for entry in own) and repo.is_ancestor(last, tip)
        ]
        found = find_later_edits(repo, run, doubted, log) if doubted else ()
        yield from (item for item in found if addresses.intersection(item.edited))


def with_edited(
    repo: Repo, judgement: Judgement, findings: Iterable[Finding], log: LogConfig
) -> list[Finding]:
    """Return a commit's findings. Its violations name the iterations whose entries it edited."""
    edited: tuple[str, ...] = ()
    if any(violation.rule == log_append_only.RULE for violation in judgement.violations):
        edited = tuple(_edited(repo, judgement.files, log))
    return [
        item._replace(edited=edited) if item.kind is FindingKind.VIOLATION else item
        for item in findings
    ]


def _edits(repo: Repo, run: str, revisions: Sequence[str], log: LogConfig) -> Iterator[str]:
    """Yield the commits that lack an entry of the run which one of their parents has."""
    # The parents that this walk gives skip the commits that it left out.
    graph = parents_of(repo, commits_touching(repo, revisions, [log.path, log.archive]))
    pairs = [(commit, parent) for commit, parents in graph.items() for parent in parents]
    for (commit, _), changes in zip(pairs, commit_changes(repo, pairs), strict=True):
        if _edited(repo, changes, log, run):
            yield commit


def _edited(repo: Repo, changes: Iterable[FileChange], log: LogConfig, run: str = "") -> list[str]:
    """Return the RUN/N of each entry that the changes edit or remove: of one run, or of any."""
    logs = [change for change in changes if is_log_file(change.path, log)]

    def entries(files: Iterable[TreeEntry | None]) -> dict[bytes, str]:
        return _entries((repo.objects.blob(file.id) or b"" for file in files if file), log, run)

    before = entries(change.old for change in logs)
    after = entries(change.new for change in logs) if before else {}
    return sorted({address for entry, address in before.items() if entry not in after})


def _entries(texts: Iterable[bytes], log: LogConfig, run: str) -> dict[bytes, str]:
    """Return each entry of an iteration, with its RUN/N."""
    return {
        entry: (b"%s/%s" % named.groups()).decode(errors="replace")
        for text in texts
        if run.encode() in text
        for entry in divide(normalise(text), for_archive(log)).entries
        if run.encode() in entry
        and (named := ITERATION_LINE.search(entry))
        and run.encode() in (b"", named[1])
    }
