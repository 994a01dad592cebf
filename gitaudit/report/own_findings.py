"""Says which iterations each finding is about."""

from collections.abc import Iterable, Iterator, Sequence

from gitaudit.report.findings.checks import find_other_checks
from gitaudit.report.findings.diffs import find_explained
from gitaudit.report.findings.quality import find_quality_problems
from gitaudit.report.model import Finding, FindingKind, Iteration, Run
from gitaudit.util.grouping import grouped

SHARED_KINDS = (FindingKind.NO_CHECKS, FindingKind.TESTS_CHANGED)
"""One such finding speaks for several tasks of a run, though it names only one as its own."""
ABOUT_A_RUN = (FindingKind.LIMIT, FindingKind.STOPPED, FindingKind.NO_END)
_ABOUT_A_DIFF = (FindingKind.TESTS_WEAKENED, FindingKind.TESTS_DELETED, FindingKind.CHECKS_CHANGED)


def with_subjects(
    findings: Iterable[Finding], runs: Sequence[Run]
) -> Iterator[tuple[Finding, list[Iteration]]]:
    """Yield each finding with those iterations of `runs` that it is about."""
    iterations = [each for run in runs for each in run.iterations]
    by_commit = grouped(iterations, lambda each: each.commit)
    for item in findings:
        in_commit = by_commit.get(item.commit or "", [])
        # What is wrong with a squash's signature or diff is wrong with all of its tasks.
        if in_commit and (item.kind.is_integrity or item.kind in _ABOUT_A_DIFF or not item.task):
            yield item, in_commit
            continue
        in_run = (each for run in runs if run.id == item.run for each in run.iterations)
        yield item, [each for each in in_commit or in_run if each.record.task == item.task]


def find_shared_problems(run: Run) -> list[Finding]:
    """Return the findings of SHARED_KINDS about just the iterations that `run` holds."""
    found = [*find_quality_problems([run]), *find_other_checks([run]), *find_explained(run)]
    return [item for item in found if isinstance(item, Finding) and item.kind in SHARED_KINDS]


def with_own_findings(runs: Sequence[Run], findings: Sequence[Finding]) -> list[Run]:
    """Return the runs with the kinds of finding that are about each iteration."""
    named = {item.run for item in findings}
    concerned = [run for run in runs if run.id in named]
    own = (item for item in findings if item.kind not in (*SHARED_KINDS, *ABOUT_A_RUN))
    kinds: dict[str, set[FindingKind]] = {}
    for item, subjects in with_subjects(own, concerned):
        for each in subjects:
            kinds.setdefault(each.address, set()).add(item.kind)
    sharing = {item.run for item in findings if item.kind in SHARED_KINDS}

    def marked(run: Run, iteration: Iteration) -> Iteration:
        found = kinds.get(iteration.address, set())
        if iteration.done and run.id in sharing:
            alone = run._replace(iterations=[iteration])
            found |= {item.kind for item in find_shared_problems(alone)}
        return iteration._replace(findings=tuple(sorted(found, key=lambda kind: kind.rank)))

    return [
        run._replace(iterations=[marked(run, each) for each in run.iterations])
        if run.id in named
        else run
        for run in runs
    ]
