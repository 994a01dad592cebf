"""Builds a report of one or more repositories, or of one address."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from typing import Literal, NamedTuple

from gitaudit.git.remote import fetch_all
from gitaudit.git.repo import Repo
from gitaudit.history.query import iterations_among, recent_records
from gitaudit.history.selection import Selection
from gitaudit.history.window import Tips, find_tips, window_of
from gitaudit.report.decided import with_decisions
from gitaudit.report.findings.fresh_check import (
    failures_found_later,
    fresh_check_failures,
    fresh_check_notes,
)
from gitaudit.report.findings.integrity import unrecorded_runs
from gitaudit.report.findings.later_edits import find_later_edits, later_edits_to
from gitaudit.report.model import AgentCommit, Finding, FindingKind, Iteration, Report, Run
from gitaudit.report.other_tools import with_stories
from gitaudit.report.outside import find_outside
from gitaudit.report.own_findings import with_own_findings
from gitaudit.report.repository import (
    Progress,
    RepositoryReport,
    config_at,
    read_repository,
    with_repository,
)
from gitaudit.report.settled import without_settled
from gitaudit.report.survey import survey
from gitaudit.report.this_clone import find_starting
from gitaudit.runs import folders
from gitaudit.util.errors import GitauditError
from gitaudit.util.times import END_OF_TIME


class Found(NamedTuple):
    kind: Literal["run", "iteration", "task", "commit"]
    name: str
    report: Report
    """Holds only what was asked for."""


def read_report(
    repos: Sequence[Repo],
    selection: Selection,
    *,
    newest: int | None = None,
    fetch_first: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Return the report of a selection. With `newest`, read only that many commits of each."""
    named = _by_name(repos)
    failed_fetches: list[Finding] = []
    if fetch_first:
        for name, repo in named.items():
            failed_fetches += with_repository(_fetch(repo), repo, name)
    tips = {name: find_tips(repo, selection.revisions) for name, repo in named.items()}
    chosen = None
    span = selection
    unchosen = 0
    if selection.run or selection.last:
        from gitaudit.history.select_runs import select_runs

        chosen, span, unchosen = select_runs(
            [(named[name], tips[name]) for name in named], selection
        )
    parts = []
    for name, repo in named.items():
        window = survey(repo, tips[name], span, newest)
        part = read_repository(repo, name, tips[name], window, progress)
        part = _with_closing_checks(part, repo, name)
        part = _reviewed(part, repo, tips[name])
        if not (selection.revisions or selection.until):
            part = part._replace(findings=without_settled(repo, part.findings, part.runs))
        if selection.run and window.has_end:
            part = _with_later_edits(part, repo, tips[name], chosen or ())
        if not (part.runs or part.other_agents):
            part = part._replace(source=part.source._replace(last_run=_last_run(repo)))
        if not (newest or window.has_end):
            known = {run.id for run in part.runs} | {item.run for item in part.findings}
            since = span.since or 0
            if since == END_OF_TIME and chosen:
                since = 0  # the run that was asked for has no record, so say what became of it
                known |= set(folders.list_runs(repo.common_dir)).difference(chosen)
            part = part.with_items(list(unrecorded_runs(repo, since, known)), repo)
        parts.append(part)
    report = _merged(parts, selection, chosen, failed_fetches)
    recorded = {run.id for part in parts for run in part.runs}
    outside = (item for name, repo in named.items() for item in find_outside(repo, name, report))
    return report._replace(
        left_out=report.left_out + unchosen,
        outside=list({_identity(item): item for item in outside}.values()),
        starting=[
            run
            for name, repo in named.items()
            for run in find_starting(repo, name, selection, chosen)
            if run.id not in recorded
        ],
    )


def read_commits_report(repo: Repo, commits: Sequence[str], selection: Selection) -> Report:
    """Return the report of just these commits, with no findings about their runs as a whole."""
    [name] = _by_name([repo])
    tips = find_tips(repo)
    part = read_repository(repo, name, tips, window_of(repo, commits, tips))
    part = _with_closing_checks(part, repo, name)
    about_runs = (
        FindingKind.NO_END,
        FindingKind.MISSING_ITERATION,
        FindingKind.LIMIT,
        FindingKind.STOPPED,
        FindingKind.SLOWING,
    )
    findings = [item for item in part.findings if item.kind not in about_runs]
    later = failures_found_later(repo, part.runs, list(tips.named.values()))
    findings += with_repository(later, repo, name)
    part = _reviewed(part._replace(findings=findings), repo, tips)
    part = part._replace(findings=without_settled(repo, part.findings, part.runs))
    return _merged([part], selection, None, ())


def look_up(repo: Repo, address: str) -> Found:
    """Return the report of what `address` names."""
    from gitaudit.history.address import resolve  # a plain report starts quicker without it

    resolved = resolve(repo, address)
    name = resolved.name
    if resolved.kind == "commit":
        report = read_commits_report(repo, [name], Selection())
        iterations = [each for run in report.all_runs for each in run.iterations]
        if len(iterations) == 1:
            return Found("iteration", iterations[0].address, _with_edits_to_entries(report, repo))
        return Found("commit", name, report)
    if not resolved.records:
        if resolved.kind == "run" and (live := read_report([repo], Selection(run=name))).starting:
            return Found("run", name, live)
        raise GitauditError(
            f"{name} began here, but no branch holds its record yet",
            f"Read its transcript with `gitaudit outline {name}`.",
        )
    if resolved.kind == "run":
        return Found("run", name, read_report([repo], Selection(run=name)))
    commits = list(dict.fromkeys(each.commit for each in resolved.records))
    if resolved.kind == "task":
        report = read_commits_report(repo, commits, Selection(task=name))
        return Found("task", name, _with_edits_to_entries(report, repo))
    # The commit may be a squash that holds other iterations too.
    name = str(resolved.locations[0].address._replace(row=None))
    report = read_commits_report(repo, commits, Selection())
    report = report._replace(
        runs=_only_iteration(report.runs, name), unverified=_only_iteration(report.unverified, name)
    )
    return Found("iteration", name, _with_edits_to_entries(report, repo))


def _with_edits_to_entries(report: Report, repo: Repo) -> Report:
    tips = find_tips(repo).named
    log = config_at(repo, next(iter(tips.values()), None)).log
    edits = with_repository(later_edits_to(repo, report.runs, tips, log), repo, repo.name)
    findings = {_identity(item): item for item in (*report.findings, *edits)}
    return report._replace(findings=list(findings.values()))


def _with_closing_checks(part: RepositoryReport, repo: Repo, name: str) -> RepositoryReport:
    """Return the part with what each run's last verified record says of a fresh checkout."""
    runs = []
    for run in part.runs:
        results = (each.record.fresh_check for each in reversed(run.iterations) if each.verified)
        runs.append(run._replace(fresh_check=next(results, None)))
    failures = with_repository(fresh_check_failures(repo, runs), repo, name)
    source = part.source._replace(notes=[*part.source.notes, *fresh_check_notes(runs)])
    return part._replace(runs=runs, findings=[*part.findings, *failures], source=source)


def _reviewed(part: RepositoryReport, repo: Repo, tips: Tips) -> RepositoryReport:
    """Return the part less what decisions close. Each iteration still names what it raised."""
    marked = part._replace(runs=with_own_findings(part.runs, part.findings))
    return with_decisions(marked, repo, tips)


def _with_later_edits(
    part: RepositoryReport, repo: Repo, tips: Tips, chosen: Collection[str]
) -> RepositoryReport:
    """Return the part with what was done to the chosen runs' log entries after its window."""
    log = config_at(repo, next(iter(tips.named.values()), None)).log
    runs = (run for run in part.runs if run.id in chosen)
    found = (item for run in runs for item in find_later_edits(repo, run, tips.revisions, log))
    return part.with_items(list(found), repo)


def _by_name(repos: Sequence[Repo]) -> dict[str, Repo]:
    """Return each repository by its name, or by its path if two share a name."""
    folders = {repo.folder: repo for repo in repos}
    names = {folder: repo.name for folder, repo in folders.items()}
    uses = Counter(names.values())
    return {name if uses[name] == 1 else folder: folders[folder] for folder, name in names.items()}


def _last_run(repo: Repo) -> tuple[str, float] | None:
    with closing(recent_records(repo, find_tips(repo).revisions)) as records:
        return next(((each.record.run, each.time) for each in records), None)


def _merged(
    parts: Sequence[RepositoryReport],
    selection: Selection,
    chosen: Collection[str] | None,
    failed_fetches: Sequence[Finding],
) -> Report:
    """Return one report from the parts of all repositories, with the filters applied."""
    runs = []
    unverified = []
    others = {each.commit: each for part in parts for each in part.other_agents}
    in_order = with_stories(sorted(others.values(), key=lambda each: each.time))
    shown = [each for each in in_order if selection.matches(each.task, each.agent, None)]
    left_out = len(others) - len(shown)
    seen: set[str] = set()
    for run in _all_runs(parts):
        if chosen is not None and run.id not in chosen:
            continue
        # Two clones of one repository hold the same commits.
        fresh = [each for each in run.iterations if each.commit not in seen and _is_listed(each)]
        seen.update(each.commit for each in fresh if len(parts) > 1)
        kept = [each for each in fresh if _matches(selection, each)]
        left_out += len(fresh) - len(kept)
        if counted := [each for each in kept if each.verified]:
            stop = next(each for each in reversed(run.iterations) if each.verified).record.stop
            runs.append(run._replace(iterations=counted, stop=stop))
        if untrusted := [each for each in kept if not each.verified]:
            unverified.append(run._replace(iterations=untrusted))
    found = [*failed_fetches, *(item for part in parts for item in part.findings)]
    raised = list({_identity(item): item for item in found}.values())
    findings = _relevant(raised, selection, chosen, [*runs, *unverified], shown)
    return Report(
        selection=selection,
        made=time.time(),
        sources=[part.source for part in parts],
        commits=_distinct_commits(parts),
        findings=sorted(findings, key=lambda item: item.kind.rank),
        runs=runs,
        unverified=unverified,
        other_agents=shown,
        left_out=left_out,
        findings_left_out=len(raised) - len(findings),
    )


def _identity(finding: Finding) -> object:
    """Return a key that is equal for one finding seen in two clones."""
    return (finding.kind, finding.commit, finding.message) if finding.commit else finding


def _distinct_commits(parts: Sequence[RepositoryReport]) -> int:
    first, *others = (part.commits for part in parts)
    return len(set(first).union(*others) if others else first)


def _all_runs(parts: Sequence[RepositoryReport]) -> list[Run]:
    runs = [run for part in parts for run in part.runs]
    for part in parts:
        contradicting = sorted(
            part.contradicting, key=lambda each: (each.record.run, each.record.iteration)
        )
        for run, iterations in groupby(contradicting, key=lambda each: each.record.run):
            runs.append(Run(run, part.source.name, None, list(iterations), None))
    return sorted(runs, key=lambda run: (run.started, run.id))


def _is_listed(iteration: Iteration) -> bool:
    """Return whether it gets a row. A closing record does only if it is unverified."""
    return not (iteration.verified and not iterations_among([iteration.record]))


def _matches(selection: Selection, iteration: Iteration) -> bool:
    record = iteration.record
    return selection.matches(record.task, record.agent, record.status)


def _relevant(
    raised: list[Finding],
    selection: Selection,
    chosen: Collection[str] | None,
    runs: list[Run],
    others: list[AgentCommit],
) -> list[Finding]:
    """Return the findings about the selected runs, task and agent. `--errors` hides none."""
    if chosen is not None:
        raised = [item for item in raised if item.run is None or not item.runs.isdisjoint(chosen)]
    if not (selection.task or selection.agent):
        return raised
    tasks = {(run.id, each.record.task) for run in runs for each in run.iterations}
    commits = {None, *(each.commit for each in others)}
    addresses = {each.address for run in runs for each in run.iterations}
    return [
        item
        for item in raised
        if item.commit in commits
        or (item.run, item.task) in tasks
        or addresses.intersection(item.edited)
    ]


def _fetch(repo: Repo) -> Iterator[Finding]:
    """Fetch from every remote. A failure is a finding, so that the report is still made."""
    if repo.bare and repo.setting("remote.origin.url") and not repo.setting("remote.origin.fetch"):
        message = "This bare clone is not set up to fetch branches, so it may be out of date"
        command = "git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'"
        yield Finding(FindingKind.FETCH_FAILED, None, message, command)
        return
    if (error := fetch_all(repo)) is not None:
        message = "The fetch failed, so this may not be the whole night"
        yield Finding(FindingKind.FETCH_FAILED, None, message, "git fetch --all", error)


def _only_iteration(runs: Sequence[Run], address: str) -> list[Run]:
    return [
        run._replace(iterations=wanted)
        for run in runs
        if (wanted := [each for each in run.iterations if each.address == address])
    ]
