"""Reads one repository's part of a report. The gate judges commits while git counts lines."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import chain
from typing import NamedTuple, Self

from gitaudit.config.config_toml import CONFIG_PATH, Config
from gitaudit.gate.audit import audit_graph, exempt_judgements
from gitaudit.gate.policy import Policy
from gitaudit.git.diff import SUBMODULE_MODE, commit_changes
from gitaudit.git.numstat import counting_lines
from gitaudit.git.objects import fetch_blobs, promisor_remote
from gitaudit.git.remote import last_fetched
from gitaudit.git.repo import GitError, Repo
from gitaudit.history.query import find_records, recent_records
from gitaudit.history.undone import Undone
from gitaudit.history.window import Tips, Window
from gitaudit.report.code_proof import CodeProver, without_later_passes
from gitaudit.report.collect import Collector
from gitaudit.report.findings import checks, diffs, integrity, quality
from gitaudit.report.findings.integrity import records_lost_in_squashes
from gitaudit.report.findings.providers import note_provider_failures
from gitaudit.report.findings.stops import Resume, find_stops, is_inside
from gitaudit.report.findings.thrashing import find_thrashing
from gitaudit.report.local_files import changed_transcripts, local_files, ran_here
from gitaudit.report.model import (
    AgentCommit,
    Code,
    Diff,
    Finding,
    FindingKind,
    Iteration,
    Note,
    Run,
    Source,
)
from gitaudit.report.reading.commits import CommitReader
from gitaudit.report.sizes import DiffMeasurer, LineCounts, measure_binaries
from gitaudit.report.this_clone import as_known_here
from gitaudit.review.notes import read_reviews
from gitaudit.util.text import listed

Progress = Callable[[int, int], None]
"""Called with the number of commits read so far, and the total."""

MAX_COMMITS_TO_FETCH = 500


class RepositoryReport(NamedTuple):
    source: Source
    commits: Collection[str]
    runs: list[Run]
    """Oldest first, whoever signed their records."""
    contradicting: list[Iteration]
    other_agents: list[AgentCommit]
    findings: list[Finding]

    def with_items(self, items: Sequence[Finding | Note], repo: Repo) -> Self:
        """Return it with more findings and notes."""
        notes = (item.text for item in items if isinstance(item, Note))
        findings = (item for item in items if isinstance(item, Finding))
        return self._replace(
            source=self.source._replace(notes=[*notes, *self.source.notes]),
            findings=[*self.findings, *with_repository(findings, repo, self.source.name)],
        )


def config_at(repo: Repo, revision: str | None) -> Config:
    """Return the config at a revision, or the defaults if it is invalid: the gate reports that."""
    return Policy(repo.objects.blob(f"{revision}:{CONFIG_PATH}") if revision else None, {}).config


def read_repository(
    repo: Repo, name: str, tips: Tips, window: Window, progress: Progress | None = None
) -> RepositoryReport:
    """Return the runs and findings in one window of one repository."""
    tip = next(iter(tips.named.values()), None)
    config = config_at(repo, tip)
    measurer = DiffMeasurer(config)
    local = ran_here(repo)
    early, later = window.worth_reading()
    countable = _countable_commits(repo, [*later, *early])
    reader = CommitReader(repo, tip, has_blobs=bool(countable))
    prover = CodeProver(repo, config.log.path, has_blobs=bool(countable))
    found = Collector(repo, name, window, measurer, reader, prover, local)
    with counting_lines(repo, countable, [config.log.path], measurer.measure) as sizes:
        judgements = chain(exempt_judgements(repo, early), audit_graph(repo, later))
        for done, judgement in enumerate(judgements):
            found.add(judgement)
            if progress:
                progress(done, len(early) + len(later))
        reader.flush()
        prover.flush()
    measure_binaries(repo, sizes)
    if (early or later) and not countable:
        found.notes.append("This is a partial clone, so the sizes of diffs are left out.")
        found.notes.append("Nor were diffs read for tests that were switched off.")

    def size_of(commit: str, task_list: str | None = None) -> Diff | None:
        """Return a commit's size and free its counts. Call it once for each commit."""
        known = commit in sizes and commit not in found.no_size
        return (sizes.pop(commit) or LineCounts()).without_tick(task_list) if known else None

    def completed(iteration: Iteration) -> Iteration:
        record = iteration.record
        code = iteration.code or prover.answer(iteration.commit, record)
        if code is Code.ALTERED:
            record = without_later_passes(record)
        diff = size_of(iteration.commit, record.source)
        return iteration._replace(record=record, diff=diff, code=code)

    runs, starting_outside, ending_outside = _assemble(repo, name, tips, window, found, completed)
    files = local_files(repo, runs)
    resume = Resume(repo)
    raised: list[Finding | Note] = [
        *found.findings,
        *found.unvouched.findings(),
        *find_stops(runs, ending_outside, local, resume),
        *records_lost_in_squashes(repo, found.log_changes, {run.id for run in runs}),
        *_unverified_and_missing(runs, found, starting_outside),
        *changed_transcripts(runs, files),
        *find_thrashing(runs),
        *note_provider_failures(runs),
        *found.churn.found,
        *quality.find_quality_problems(runs),
        *_unchanged(runs, found),
        *(checks.altered_code(*each) for each in prover.altered),
        *checks.find_other_checks(runs),
        *diffs.find_in_tasks(runs, reader),
        *diffs.find_in_other_commits(found.other_agents, reader),
    ]
    source = Source(
        name=name,
        path=repo.folder,
        branches=list(tips.named),
        commits=len(window.commits),
        has_remote=tips.has_remote,
        fetched=last_fetched(repo) if tips.has_remote or repo.bare else None,
        last_run=None,
        notes=list(_notes(found)),
        reviews=read_reviews(repo) if runs else {},
        files=files,
    )
    others = [each._replace(diff=size_of(each.commit)) for each in found.other_agents]
    report = RepositoryReport(source, window.commits, runs, found.contradicting, others, [])
    return report.with_items(raised, repo)


def with_repository(findings: Iterable[Finding], repo: Repo, name: str) -> Iterator[Finding]:
    """Yield the findings with their repository, and `-C` in commands if the user is outside it."""
    where = "" if is_inside(repo) else f"-C {shlex.quote(repo.folder)} "
    for item in findings:
        command = re.sub(r"(?:^|&& )git(?:audit)? ", lambda start: start[0] + where, item.command)
        yield item._replace(repository=name, command=command)


def _countable_commits(repo: Repo, commits: Sequence[str]) -> Sequence[str]:
    """Return the commits whose lines can be counted: all of them, or none.

    A partial clone fetches the files of a few commits in one request, but not of very many.
    """
    remote = promisor_remote(repo) if commits else None
    if remote is None:
        return commits
    if len(commits) > MAX_COMMITS_TO_FETCH:
        return []
    changes = commit_changes(
        repo, [(commit, None) for commit in commits if not _is_merge(repo, commit)]
    )
    sides = (side for files in changes for file in files for side in (file.old, file.new))
    try:
        fetch_blobs(
            repo, remote, [side.id for side in sides if side and side.mode != SUBMODULE_MODE]
        )
    except GitError:
        return []
    return commits


def _is_merge(repo: Repo, commit: str) -> bool:
    return len(repo.objects.commit(commit).parents) > 1


def _assemble(
    repo: Repo,
    name: str,
    tips: Tips,
    window: Window,
    found: Collector,
    completed: Callable[[Iteration], Iteration],
) -> tuple[list[Run], set[str], set[str]]:
    """Return the runs, the ids of those that start before the window, and that end after it."""
    runs = []
    starting_outside = set()
    ending_outside = set()
    reverted = _reverted_tasks(repo, tips, window, found)
    while found.runs:  # popping frees each run as its copy is made
        run, numbered = found.runs.popitem()
        iterations = [
            completed(each._replace(reverted=True) if each.address in reverted else each)
            for _, each in sorted(numbered.items())
        ]
        first = iterations[0]
        last = iterations[-1]
        stop = last.record.stop
        if first.record.iteration > 1 and (found.at_shallow_edge or _began_earlier(repo, first)):
            starting_outside.add(run)
        if stop is None and window.has_end and _continues_later(repo, tips, last):
            ending_outside.add(run)
        cut = run in starting_outside or run in ending_outside
        branch = window.branch_of(found.copies_on_main.get(last.commit, last.commit))
        runs.append(as_known_here(repo, Run(run, name, branch, iterations, stop, cut), tips))
    runs.sort(key=lambda run: (run.started, run.id))
    return runs, starting_outside, ending_outside


def _reverted_tasks(repo: Repo, tips: Tips, window: Window, found: Collector) -> set[str]:
    """Return the addresses of done iterations that were undone, in the window or after it.

    As in `gitaudit tasks`, the current branch decides for the commits that it holds. For any
    other commit its own branch does, and so does the main branch where it has moved on.
    """
    done = [each for numbered in found.runs.values() for each in numbered.values() if each.done]
    if not done:
        return set()
    oldest = min(done, key=lambda iteration: iteration.ended).commit
    head = repo.resolve("HEAD")
    undone_on = cache(lambda tip: Undone(repo, tip, after=oldest))
    is_in_head = cache(lambda commit: bool(head and repo.is_ancestor(commit, head)))

    @cache
    def tip_of(branch: str | None) -> str | None:
        """Return a branch's tip, or that of a night's copy on origin if someone has added to it."""
        own, pushed = tips.named.get(branch or ""), tips.named.get(f"origin/{branch}")
        if not (own and pushed) or own == pushed or branch == window.main_branch:
            return own
        return pushed if repo.is_ancestor(own, pushed) else own

    def is_reverted(iteration: Iteration) -> bool:
        original = iteration.commit
        commit = found.copies_on_main.get(original, original)
        branch = window.branch_of(commit)
        tip = tip_of(branch)

        def is_undone(on: str | None, held_in: str) -> bool:
            is_original = held_in == original and iteration.code is Code.CHECKED
            return bool(
                on and undone_on(on).why(held_in, iteration.record, is_original=is_original)
            )

        if is_undone(head, commit):
            return True
        if commit != original and is_undone(head, original) and not is_in_head(commit):
            return True
        decides = tip if branch == window.main_branch else commit
        return tip != head and is_undone(tip, commit) and not is_in_head(decides)

    return {iteration.address for iteration in done if is_reverted(iteration)}


def _began_earlier(repo: Repo, first: Iteration) -> bool:
    run = first.record.run
    number = first.record.iteration
    with closing(recent_records(repo, [first.commit], run)) as listed:
        return any(each.record.run == run and each.record.iteration < number for each in listed)


def _continues_later(repo: Repo, tips: Tips, last: Iteration) -> bool:
    run = last.record.run
    number = last.record.iteration
    later = [*tips.named.values(), f"^{last.commit}"]
    with closing(find_records(repo, later, run, with_closing=True, all_branches=True)) as listed:
        return any(each.record.run == run and each.record.iteration > number for each in listed)


def _unverified_and_missing(
    runs: Sequence[Run], found: Collector, starting_outside: set[str]
) -> Iterator[Finding]:
    raised = {item.commit for item in found.findings if item.kind in integrity.SIGNATURE_KINDS}
    for run in runs:
        yield from integrity.missing_iterations(run, run.id in starting_outside)
        yield from integrity.unverified_records(run, raised.__contains__, found.has_keys)
    if found.at_shallow_edge:
        message = "This clone is shallow, and its history ends inside the window"
        evidence = "What came before cannot be read or verified."
        yield Finding(FindingKind.SHALLOW, None, message, "git fetch --unshallow", evidence)


def _unchanged(runs: Sequence[Run], found: Collector) -> Iterator[Finding]:
    for iteration in (each for run in runs for each in run.iterations if each.done):
        if iteration.commit in found.unchanged:
            yield quality.no_change(iteration)


def _notes(found: Collector) -> Iterator[str]:
    yield from found.notes
    if commits := found.tightenings:
        yield f"A maintainer changed the policy and loosened nothing, in {listed(commits[::-1])}."
    if commits := found.early_backdated:
        yield f"Dated earlier than a parent, before any rules applied: {listed(commits[::-1])}."
