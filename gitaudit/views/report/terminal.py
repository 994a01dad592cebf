"""The report in a terminal: the findings, then each run's tasks, on one screen."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from gitaudit.report.causes import Cause
from gitaudit.report.compare import compare
from gitaudit.report.model import (
    AgentCommit,
    Diff,
    Finding,
    Iteration,
    Report,
    Run,
    Source,
    seconds_by_step,
    tally,
    total_diff,
)
from gitaudit.util.grouping import grouped
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import (
    STATUS_MARKS,
    colour_of,
    diff_size,
    percent,
    time_span,
    total_cost,
)
from gitaudit.views.output import StyledLine
from gitaudit.views.report import other_tools, summary
from gitaudit.views.report.summary import COMPARISON_COLUMNS, comparison_row
from gitaudit.views.reviews import review_lines
from gitaudit.views.table import Column, Table, cell, dotted_lines, length, table, wrapped

_SHOWN_OF_A_KIND = 3
_SHOWN_TASKS_OF_AN_AGENT = 8
_SHOWN_ATTEMPTS = 6
_SIGNS = {"stop": ("■", "magenta"), "integrity": ("✗", "red"), "doubt": ("!", "yellow")}
_TASK_COLUMNS = (
    Column("task"),
    Column("", flexible=True),
    Column("tries", optional=1),
    Column("diff", right=True, optional=2),
    Column("time", right=True, optional=1),
    Column("turns", right=True, optional=3),
    Column("cost", right=True),
    Column("commit", optional=4),
)
_ROOM_FOR_COMMITS = 110


def report_lines(
    report: Report, width: int, by: str | None = None, full: bool = False
) -> Iterator[StyledLine]:
    """Yield the report's sections, a blank line between them. `full` shortens no list."""
    top = [
        (summary.title(report), "bold"),
        (summary.scope(report), ""),
        (summary.freshness(report), "dim"),
    ]
    yield from dotted_lines(top, width)
    notes = (*summary.local_links(report), *summary.footnotes(report))
    sections = (
        _verdict(report, width, full),
        _comparison(report, by, width) if by else run_tables(report, report.runs, width),
        _totals(report, width),
        _unverified(report, width),
        _other_agents(report, width, by, full),
        chain.from_iterable(wrapped(text, "", width) for text in summary.nothing_found(report)),
        chain.from_iterable(wrapped(text, "dim", width) for text in notes),
    )
    for section in sections:
        if (first := next(section, None)) is not None:
            yield from ([], first)
            yield from section


def _verdict(report: Report, width: int, full: bool) -> Iterator[StyledLine]:
    if items := summary.attention(report):
        yield [(summary.verdict(report), "bold")]
        yield from _cause_lines(items, width, full, len(report.sources) > 1)
    elif report.commits:
        yield from wrapped(summary.verdict(report), "green", width, ("✓ ", "green"))


def finding_lines(report: Report, width: int) -> Iterator[StyledLine]:
    """Yield all of the window's findings, by cause."""
    return _cause_lines(summary.causes(report), width, True, len(report.sources) > 1)


def _cause_lines(
    causes: Sequence[Cause], width: int, full: bool, with_repository: bool
) -> Iterator[StyledLine]:
    for kind, group in groupby(causes, key=lambda cause: cause.lead.kind):
        items = list(group)
        show_all = full or kind in ("decide", "blocked") or len(items) <= _SHOWN_OF_A_KIND + 1
        shown = items if show_all else items[-_SHOWN_OF_A_KIND:]
        for cause in shown:
            yield from _finding(cause.lead, width, with_repository)
            yield from _also(cause.also, width, full)
        if not show_all:
            more = len(items) - _SHOWN_OF_A_KIND
            yield [(f"    and {more:,} more like these; --verbose lists them", "dim")]


def _also(findings: Sequence[Finding], width: int, full: bool) -> Iterator[StyledLine]:
    """Yield the other signs of one cause: with `full` all, each with its evidence."""
    shown = findings if full else findings[:_SHOWN_OF_A_KIND]
    for number, item in enumerate(shown):
        text = f"{item.message}. {item.evidence}" if full and item.evidence else item.message
        yield from wrapped(text, "dim", width, (" " * 9 if number else "    also ", "dim"))
    if more := len(findings) - len(shown):
        yield [(f"{'':9}and {more:,} more; --verbose lists them", "dim")]


def _finding(finding: Finding, width: int, with_repository: bool) -> Iterator[StyledLine]:
    sign, colour = (
        STATUS_MARKS["decide"] if finding.kind == "decide" else _SIGNS[summary.severity(finding)]
    )
    message = f"{finding.repository}: {finding.message}" if with_repository else finding.message
    lines = list(wrapped(message, "", width, (f"  {sign} ", colour)))
    command = cell(finding.command and f"→ {finding.command}", "cyan")
    extras = [*cell(finding.evidence, "dim"), *command]
    beside = [*lines[0], *(span for extra in extras for span in (("  ", ""), extra))]
    below = [("  ", ""), *beside[len(lines[0]) :]]
    if not extras:
        yield from lines
    elif len(lines) == 1 and not finding.evidence and length(beside) <= width:
        yield beside
    elif length(below) <= width:
        yield from (*lines, below)
    else:
        yield from lines
        if finding.evidence:
            yield from wrapped(finding.evidence, "dim", width, ("    ", ""))
        # A command is never broken, so that it can be copied.
        yield from ([("    ", ""), span] for span in command)


def run_tables(report: Report, runs: Sequence[Run], width: int) -> Iterator[StyledLine]:
    rows = [_task_rows(run, width) for run in runs]
    sized = Table(_TASK_COLUMNS, list(chain.from_iterable(rows)), width)
    for number, (run, tasks) in enumerate(zip(runs, rows, strict=True)):
        if number > 0:
            yield []
        yield from run_heading(run, report, width)
        if number == 0:
            yield sized.heading()
        yield from map(sized.row, tasks)
        yield from reviews_of(report, run, width)


def run_heading(run: Run, report: Report, width: int) -> Iterator[StyledLine]:
    when, *facts = summary.run_facts(run, report)
    signed: dict[str, list[str]] = {}
    for iteration in run.iterations:
        signed.setdefault(summary.signature_text(iteration), []).append(iteration.record.task)
    usual = max(signed, key=lambda signature: len(signed[signature]))
    parts = [(f"Run {run.id}", "bold"), (when, ""), (summary.outcome(run), colour_of(run.outcome))]
    parts += [(fact, "dim") for fact in (*facts, usual)]
    parts += [
        (f"{', '.join(dict.fromkeys(tasks))} {signature}", "yellow")
        for signature, tasks in signed.items()
        if signature != usual
    ]
    yield from dotted_lines(parts, width, "  ")


def review_block(source: Source, address: str, subject: str, width: int) -> Iterator[StyledLine]:
    if address in source.reviews:
        yield [("  ✎ ", "cyan"), *cell(subject)]
        for text in review_lines(source.reviews[address]):
            margin = ("    " + text[: len(text) - len(text.lstrip(" │"))], "dim")
            for line in wrapped(text.lstrip(" │"), "", width, margin):
                yield [margin, *line[1:]]


def reviews_of(report: Report, run: Run, width: int) -> Iterator[StyledLine]:
    source = report.source_of(run)
    if not source.reviews:
        return
    addresses = [run.id, *(each.address for each in run.iterations)]
    reviews = {
        address: source.reviews[address] for address in addresses if address in source.reviews
    }
    decisions = dict.fromkeys(review.decision for review in reviews.values() if review.decision)
    for text, alike in grouped(decisions, lambda decision: decision.summary).items():
        tasks = ", ".join(decision.task for decision in alike)
        yield from wrapped(one_line(f"{tasks} {text}"), "", width, ("  ✎ ", "cyan"))
    notes = {address: review._replace(decision=None) for address, review in reviews.items()}
    source = source._replace(reviews={key: each for key, each in notes.items() if any(each)})
    yield from review_block(source, run.id, "the run", width)
    for iteration in run.iterations:
        yield from review_block(source, iteration.address, iteration.record.task, width)


def _task_rows(run: Run, width: int) -> list[list[StyledLine]]:
    rows = []
    for task, attempts in run.tasks.items():
        last = attempts[-1]
        totals = tally(attempts)
        mark, colour = STATUS_MARKS[last.result]
        rows.append(
            [
                [(f"{mark} ", colour), *cell(one_line(task, width // 5))],
                cell(summary.task_line(attempts), "" if last.result == "done" else colour),
                _attempt_marks(attempts),
                diff_cell(totals.diff),
                cell(format_duration(totals.seconds)),
                cell(totals.turns),
                cell(total_cost(totals)),
                cell(last.commit[:8] if width >= _ROOM_FOR_COMMITS else None, "dim"),
            ]
        )
    return rows


def _attempt_marks(attempts: Sequence[Iteration]) -> StyledLine:
    marks = [STATUS_MARKS[each.result] for each in attempts]
    return marks if len(marks) <= _SHOWN_ATTEMPTS else [(f"{len(marks)}×", "yellow"), marks[-1]]


def diff_cell(diff: Diff | None) -> StyledLine:
    if diff is None:
        return []
    added, removed, *binary = diff_size(diff).split(" ", 2)
    return [
        (f"{added} ", "green" if diff.added else "dim"),
        (removed, "red" if diff.removed else "dim"),
        *((f" {size}", "yellow") for size in binary),
    ]


def _totals(report: Report, width: int) -> Iterator[StyledLine]:
    if not report.runs:
        return
    yield from dotted_lines([(part, "bold") for part in summary.totals(report)], width)
    if lost := summary.not_landed(report):
        yield from wrapped(f"{lost}.", "", width)
    yield from step_lines(report.iterations, width)


def step_lines(iterations: Sequence[Iteration], width: int) -> Iterator[StyledLine]:
    """Yield one line with as many of the longest steps as fit."""
    steps = seconds_by_step(iterations)
    total = sum(steps.values())
    shares = [(f"{step} {percent(seconds / total)}", "dim") for step, seconds in steps.items()]
    if shares:
        label = ("Time: ", "dim")
        yield [label, *next(dotted_lines(shares, width - len(label[0])))]


def _comparison(report: Report, by: str, width: int) -> Iterator[StyledLine]:
    if groups := compare(report, by):
        columns = [Column(by, flexible=True)]
        columns += [
            Column(title, "trend" not in title, optional=rank)
            for title, rank in COMPARISON_COLUMNS.items()
        ]
        rows = [[cell(text) for text in comparison_row(group)] for group in groups]
        yield from table(columns, rows, width)


def _unverified(report: Report, width: int) -> Iterator[StyledLine]:
    if report.unverified:
        yield from wrapped(summary.UNVERIFIED_HEADING, "red", width)
        yield from run_tables(report, report.unverified, width)


def _other_agents(report: Report, width: int, by: str | None, full: bool) -> Iterator[StyledLine]:
    if not report.other_agents:
        return
    yield from wrapped(other_tools.heading(report), "bold", width)
    if files := other_tools.changed_most(report):
        yield from wrapped(one_line(files), "dim", width)
    if by:
        columns = [Column(by, flexible=True)]
        columns += [Column(title, right=True) for title in other_tools.GROUP_COLUMNS]
        rows = [[cell(text) for text in row] for row in other_tools.group_rows(report, by)]
        yield from table(columns, rows, width)
    else:
        yield from _commits_by_agent(report.other_agents, width, full)


def _commits_by_agent(
    commits: Sequence[AgentCommit], width: int, full: bool
) -> Iterator[StyledLine]:
    for agent, tasks in other_tools.by_agent(commits).items():
        own = [commit for group in tasks.values() for commit in group]
        times = [commit.time for commit in own]
        named = len(tasks.keys() - {None})
        facts = [counted(len(own), "commit"), counted(named, "task") if named else ""]
        facts += [time_span(min(times), max(times))]
        yield from dotted_lines([(agent, "cyan"), *((fact, "dim") for fact in facts)], width, "  ")
        groups = [
            group
            for task, found in tasks.items()
            for group in ([found] if task else [[each] for each in found])
        ]
        shown = groups if full else groups[:_SHOWN_TASKS_OF_AN_AGENT]
        columns = (
            Column("task"),
            Column("latest", flexible=True),
            Column("commits", right=True),
            Column("diff", right=True, optional=1),
        )
        yield from table(columns, [_agent_row(group) for group in shown], width)
        if hidden := len(groups) - len(shown):
            yield [(f"  and {hidden:,} more; --verbose lists them", "dim")]


def _agent_row(commits: Sequence[AgentCommit]) -> list[StyledLine]:
    latest = commits[0]
    diff = total_diff(commit.diff for commit in commits)
    name = cell(latest.story_name) or cell(latest.commit[:8], "dim")
    return [name, cell(latest.subject), cell(len(commits)), diff_cell(diff)]
