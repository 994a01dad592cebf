"""The sentences and table cells of a report, which the terminal, Markdown and HTML period."""

from collections.abc import Iterator, Sequence

from gitaudit.report.causes import Cause, causes_of
from gitaudit.report.compare import Group
from gitaudit.report.model import (
    Finding,
    FindingKind,
    Iteration,
    Report,
    Run,
    Source,
    Trust,
)
from gitaudit.util.text import counted
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import (
    cost_per_task,
    local_time,
    percent,
    sparkline,
    state_name,
    time_span,
    total_cost,
)
from gitaudit.views.report.checks import checks_text as checks_text  # for the HTML template
from gitaudit.views.report.checks import code_texts

UNVERIFIED_HEADING = (
    "Not verified: no trusted key signed these records, so they are not in the totals"
)


def title(report: Report) -> str:
    names = [source.name for source in report.sources]
    return ", ".join(names) if len(names) < 4 else counted(len(names), "repository", "repositories")


def scope(report: Report) -> str:
    """Describe the part of history that the report covers."""
    selection = report.selection
    parts = [
        " ".join(selection.revisions),
        selection.run and f"run {selection.run}",
        selection.last
        and ("the last run" if selection.last == 1 else f"the last {selection.last} runs"),
        selection.since is not None and f"since {local_time(selection.since)}",
        selection.until is not None and f"until {local_time(selection.until)}",
    ]
    filters = [
        selection.task and f"task {selection.task}",
        selection.agent and f"agent {selection.agent}",
        selection.errors and "errors only",
    ]
    bounds = [part for part in parts if part] or ["all of history"]
    return ", ".join(str(part) for part in (*bounds, *filters) if part)


def freshness(report: Report) -> str:
    """Say how long ago the least recently fetched clone was fetched."""
    clones = [source for source in report.sources if source.has_remote or source.fetched]
    if not clones:
        return ""
    stalest = min(clones, key=lambda source: source.fetched or 0)
    name = f"{stalest.name} " if len(report.sources) > 1 else ""
    if stalest.fetched is None:
        return f"{name}not fetched yet (git fetch)"
    age = report.made - stalest.fetched
    if age < 60:
        return "fetched just now"
    return f"{name}fetched {format_duration(age).removesuffix(f' {round(age) % 60:02}s')} ago"


def severity(finding: Finding) -> str:
    """Return a finding's class: `stop`, `integrity` or `doubt`."""
    if finding.kind.is_stop:
        return "stop"
    return "integrity" if finding.kind.is_integrity else "doubt"


def attention(report: Report) -> list[Cause]:
    """Return all that needs the reader: the window's causes, then what waits outside it."""
    outside = report.outside
    if not _is_all_outside(report):
        outside = [
            item._replace(message=f"Outside this window: {item.message}")
            if _is_older(item)
            else item
            for item in outside
        ]
    return [*causes(report), *map(Cause, outside)]


def causes(report: Report, run: str | None = None) -> list[Cause]:
    """Return the window's findings by cause, or those of one run."""
    findings = [item for item in report.findings if run is None or run in item.runs]
    return causes_of(findings, report.all_runs)


def _is_older(item: Finding) -> bool:
    """Return whether an item of `outside` is there because of the window. Unmerged work is not."""
    return item.kind is not FindingKind.UNMERGED


def _is_all_outside(report: Report) -> bool:
    return not report.findings and all(map(_is_older, report.outside))


def verdict(report: Report) -> str:
    if count := len(attention(report)):
        where = " outside this window" if _is_all_outside(report) else ""
        return f"{counted(count, 'thing')}{where} {'needs' if count == 1 else 'need'} you"
    if not report.all_clear:
        return "Nothing in this selection needs you."
    if report.runs:
        return "Nothing needs you: every record is signed, and no rule was broken."
    return "Nothing needs you."


def totals(report: Report) -> list[str]:
    tally = report.tally
    if not tally.iterations:
        return []
    parts = [
        f"{counted(tally.tasks_done, 'task')} done{reverted(report)}",
        counted(tally.iterations, "iteration"),
        format_duration(tally.seconds),
        total_cost(tally) if tally.cost_usd is not None else "",
    ]
    if tally.cost_cautious:
        parts.append("a cautious price for an unknown model")
    if tally.unknown_cost:
        parts.append(f"{counted(tally.unknown_cost, 'iteration')} with no known cost")
    return [part for part in parts if part]


def reverted(report: Report) -> str:
    count = report.tally.tasks_reverted
    return f" and {count:,} reverted" if count else ""


def not_landed(report: Report) -> str:
    lost = report.not_landed
    if not lost.iterations:
        return ""
    cost = "" if lost.cost_usd is None else f"{total_cost(lost)} and "
    attempts = counted(lost.iterations, "attempt")
    return f"{cost}{format_duration(lost.seconds)} went on {attempts} that did not land"


def state(run: Run) -> str:
    return state_name(run.outcome, run.stop and run.stop.tasks_left)


def outcome(run: Run) -> str:
    """Return a run's state, with what it left, and whether the window shows only a part of it."""
    left = run.stop and run.stop.tasks_left
    parts = (
        "" if run.outcome == "cut" else state(run),
        f"{counted(left, 'task')} left" if left else "",
        "cut by the window" if run.cut else "",
    )
    return ", ".join(filter(None, parts))


def run_facts(run: Run, report: Report) -> list[str]:
    """Return when the run took place, on which branch, with which agents, and its closing check."""
    models = f" ({', '.join(run.models)})" if run.models else ""
    where = f"{run.repository}: " if len(report.sources) > 1 else ""
    return [
        time_span(run.started, run.ended),
        (where + (run.branch or "")).removesuffix(": "),
        ", ".join(run.agents) + models,
        f"fresh checkout: {run.fresh_check.state}" if run.fresh_check else "",
        *code_texts(run.iterations),
    ]


def signature_text(iteration: Iteration) -> str:
    """Say who signed an iteration's record, or what is wrong with its signature."""
    text = _signature_state(iteration)
    return f"{text} in the log" if iteration.from_entry else text


def _signature_state(iteration: Iteration) -> str:
    if iteration.trust in (Trust.SIGNED, Trust.RESIGNED):
        return f"{iteration.trust} by {iteration.signer}"
    if iteration.signature == "good":
        return f"signed only by {iteration.signer}"
    if iteration.signer:
        return f"{iteration.signature} key {iteration.signer}"
    return {"unsigned": "unsigned", "unknown": "unknown key"}.get(
        iteration.signature, "bad signature"
    )


def signature_texts(iterations: Sequence[Iteration]) -> list[str]:
    return list(dict.fromkeys(map(signature_text, iterations)))


def headline(attempts: Sequence[Iteration]) -> str:
    """Return a finished task's title, or what became of the last attempt."""
    last = attempts[-1]
    if last.done:
        return f"reverted: {last.title}" if last.reverted else last.title
    status = "asks" if last.record.status == "decide" and last.record.reason else last.record.status
    return ": ".join(filter(None, (status, last.record.reason)))


def task_line(attempts: Sequence[Iteration]) -> str:
    """Return a task's title and, unless it is done, what became of the last attempt."""
    last = attempts[-1]
    if last.done or not last.title:
        return headline(attempts)
    return f"{last.title} ({headline(attempts)})"


def left_out(report: Report) -> str:
    hidden = {
        ("iteration or agent commit", "iterations or agent commits"): report.left_out,
        ("thing that needs attention", "things that need attention"): report.findings_left_out,
    }
    parts = [counted(count, *nouns) for nouns, count in hidden.items() if count]
    return f"The selection left out {', and '.join(parts)}." if parts else ""


def footnotes(report: Report) -> Iterator[str]:
    if any(commit.inferred for commit in report.other_agents):
        yield "Inferred: known only by the form of the subject, or the author's name."
    for run in (each for each in report.starting if each.live):
        yield f"Run {run.id} is still running here, with nothing recorded yet: gitaudit follow"
    if hidden := left_out(report):
        yield hidden
    for source in report.sources:
        name = f"{source.name}: " if len(report.sources) > 1 else ""
        yield from (name + note for note in source.notes)


def local_links(report: Report) -> Iterator[str]:
    """Yield hints that lead to local transcripts and screenshots, for a view with no links."""
    runs = [run for run in report.runs if run.iterations[-1].address in report.source_of(run).files]
    files = (each for source in report.sources for each in source.files.values())
    if runs:
        yield f"Transcripts: gitaudit outline {runs[-1].id}"
    if shots := sum(len(each.screenshots) for each in files):
        yield f"{counted(shots, 'screenshot')}: add -o report.html"


def nothing_found(report: Report, sought: str = "agent work") -> Iterator[str]:
    """Say where the report looked, for each repository in which it found nothing."""
    with_work = {run.repository for run in report.all_runs}
    with_work |= {run.repository for run in report.starting}
    with_work |= {commit.repository for commit in report.other_agents}
    for source in report.sources:
        if source.name not in with_work:
            what = "run" if report.selection.last else sought
            held = "" if report.selection.last else f"{counted(source.commits, 'commit')} on "
            looked = f"{held}{_branches(source)} in {source.path}"
            yield f"No {what} found ({scope(report)}). Looked at {looked}."
            if source.last_run:
                run, ended = source.last_run
                yield f"The last run, {run}, ended {local_time(ended)}: gitaudit report --last 1"
            elif report.selection.since is not None:
                yield "No run was found near the window. Try: gitaudit report --all"


def _branches(source: Source) -> str:
    if len(source.branches) > 3:
        return counted(len(source.branches), "branch", "branches")
    return ", ".join(source.branches) or "no branch"


# The columns of `report --by`, after the name. A narrow screen drops the highest number first.
COMPARISON_COLUMNS = {
    "tries": 1,
    "done": 0,
    "success": 0,
    "time": 3,
    "cost": 2,
    "per task": 0,
    "success trend": 1,
    "cost trend": 1,
}


def comparison_row(group: Group) -> list[str]:
    tally = group.tally
    costs = [
        None
        if period.cost_usd is None
        else period.cost_usd / (period.iterations - period.unknown_cost)
        for period in group.trend
    ]
    return [
        group.name,
        f"{tally.iterations:,}",
        f"{tally.tasks_done:,}",
        percent(tally.success_rate),
        format_duration(tally.seconds),
        total_cost(tally),
        cost_per_task(tally),
        sparkline([period.success_rate for period in group.trend], top=1),
        sparkline(costs),
    ]
