"""The report in a terminal: what needs the reader, then the story, on one screen."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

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
from gitaudit.views.report import summary as words
from gitaudit.views.report.compare import COMPARISON, comparison_row
from gitaudit.views.reviews import review_lines
from gitaudit.views.table import Column, Table, cell, flowed, length, table, wrapped

_SHOWN_OF_A_KIND, _SHOWN_TASKS_OF_AN_AGENT, _SHOWN_ATTEMPTS = 3, 8, 6
_SIGNS = {"stop": ("■", "magenta"), "integrity": ("✗", "red"), "doubt": ("!", "yellow")}
_STORY = (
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
    """Sections with a blank line between them. `full` shortens no list."""
    top = [
        (words.title(report), "bold"),
        (words.scope(report), ""),
        (words.freshness(report), "dim"),
    ]
    yield from flowed(top, width)
    notes = (*words.local_links(report), *words.footnotes(report))
    sections = (
        _verdict(report, width, full),
        _comparison(report, by, width) if by else story(report, report.runs, width),
        _totals(report, width),
        _apart(report, width),
        _other_agents(report.other_agents, width, full),
        chain.from_iterable(wrapped(text, "", width) for text in words.nothing_found(report)),
        chain.from_iterable(wrapped(text, "dim", width) for text in notes),
    )
    for section in sections:
        if (first := next(section, None)) is not None:
            yield from ([], first)
            yield from section


def _verdict(report: Report, width: int, full: bool) -> Iterator[StyledLine]:
    if report.findings:
        yield [(words.verdict(report), "bold")]
        yield from attention_lines(report, width, full)
    elif report.commits:
        yield from wrapped(words.verdict(report), "green", width, ("✓ ", "green"))


def attention_lines(report: Report, width: int, full: bool = True) -> Iterator[StyledLine]:
    for kind, group in groupby(report.findings, key=lambda item: item.kind):
        items = list(group)
        whole = full or kind in ("decide", "blocked") or len(items) <= _SHOWN_OF_A_KIND + 1
        for item in items if whole else items[-_SHOWN_OF_A_KIND:]:
            yield from _item(item, width, bool(report.sources[1:]))
        if not whole:
            more = len(items) - _SHOWN_OF_A_KIND
            yield [(f"    and {more:,} more like these; --verbose lists them", "dim")]


def _item(item: Finding, width: int, with_repository: bool) -> Iterator[StyledLine]:
    sign, colour = STATUS_MARKS["decide"] if item.kind == "decide" else _SIGNS[words.severity(item)]
    message = f"{item.repository}: " * with_repository + item.message
    lines = list(wrapped(message, "", width, (f"  {sign} ", colour)))
    command = cell(item.command and f"→ {item.command}", "cyan")
    extras = [*cell(item.evidence, "dim"), *command]
    beside = [*lines[0], *(span for extra in extras for span in (("  ", ""), extra))]
    below = [("  ", ""), *beside[len(lines[0]) :]]
    if not extras:
        yield from lines
    elif len(lines) == 1 and not item.evidence and length(beside) <= width:
        yield beside
    elif length(below) <= width:
        yield from (*lines, below)
    else:
        yield from lines
        yield from wrapped(item.evidence, "dim", width, ("    ", "")) if item.evidence else ()
        # A command is never broken, so that it can be copied.
        yield from ([("    ", ""), span] for span in command)


def story(report: Report, runs: Sequence[Run], width: int) -> Iterator[StyledLine]:
    rows = [_task_rows(run, width) for run in runs]
    sized = Table(_STORY, list(chain.from_iterable(rows)), width)
    for number, (run, tasks) in enumerate(zip(runs, rows, strict=True)):
        yield from [[]] if number else []
        yield from run_heading(run, report, width)
        yield from [] if number else [sized.heading()]
        yield from map(sized.row, tasks)
        yield from reviews_of(report, run, width)


def run_heading(run: Run, report: Report, width: int) -> Iterator[StyledLine]:
    when, *facts = words.run_facts(run, report)
    signed: dict[str, list[str]] = {}
    for iteration in run.iterations:
        signed.setdefault(words.proof(iteration), []).append(iteration.record.task)
    usual = max(signed, key=lambda proof: len(signed[proof]))
    parts = [(f"Run {run.id}", "bold"), (when, ""), (words.outcome(run), colour_of(run.outcome))]
    parts += [(fact, "dim") for fact in (*facts, usual)]
    parts += [
        (f"{', '.join(dict.fromkeys(tasks))} {proof}", "yellow")
        for proof, tasks in signed.items()
        if proof != usual
    ]
    yield from flowed(parts, width, "  ")


def review_block(source: Source, address: str, subject: str, width: int) -> Iterator[StyledLine]:
    if address in source.reviews:
        yield [("  ✎ ", "cyan"), *cell(subject)]
        for text in review_lines(source.reviews[address]):
            margin = ("    " + text[: len(text) - len(text.lstrip(" │"))], "dim")
            for line in wrapped(text.lstrip(" │"), "", width, margin):
                yield [margin, *line[1:]]


def reviews_of(report: Report, run: Run, width: int) -> Iterator[StyledLine]:
    source = report.source_of(run)
    yield from review_block(source, run.id, "the run", width)
    for iteration in run.iterations if source.reviews else ():
        yield from review_block(source, iteration.address, iteration.record.task, width)


def _task_rows(run: Run, width: int) -> list[list[StyledLine]]:
    rows = []
    for task, attempts in run.tasks.items():
        last, sums = attempts[-1], tally(attempts)
        mark, colour = STATUS_MARKS[last.record.status]
        rows.append(
            [
                [(f"{mark} ", colour), *cell(one_line(task, width // 5))],
                cell(words.headline(attempts), "" if last.done else colour),
                _attempt_marks(attempts),
                diff_cell(sums.diff),
                cell(format_duration(sums.seconds)),
                cell(sums.turns),
                cell(total_cost(sums)),
                cell(last.commit[:8] if width >= _ROOM_FOR_COMMITS else None, "dim"),
            ]
        )
    return rows


def _attempt_marks(attempts: Sequence[Iteration]) -> StyledLine:
    marks = [STATUS_MARKS[each.record.status] for each in attempts]
    return marks if len(marks) <= _SHOWN_ATTEMPTS else [(f"{len(marks)}×", "yellow"), marks[-1]]


def diff_cell(diff: Diff | None) -> StyledLine:
    if diff is None:
        return []
    added, removed = diff_size(diff).split(" ")
    return [
        (f"{added} ", "green" if diff.added else "dim"),
        (removed, "red" if diff.removed else "dim"),
    ]


def _totals(report: Report, width: int) -> Iterator[StyledLine]:
    if not report.runs:
        return
    yield from flowed([(part, "bold") for part in words.totals(report)], width)
    if lost := words.not_landed(report):
        yield from wrapped(f"{lost}.", "", width)
    yield from step_lines(report.iterations, width)


def step_lines(iterations: Sequence[Iteration], width: int) -> Iterator[StyledLine]:
    """As many of the longest steps as fit on one line."""
    steps = seconds_by_step(iterations)
    total = sum(steps.values())
    shares = [(f"{step} {percent(seconds / total)}", "dim") for step, seconds in steps.items()]
    if shares:
        label = ("Time: ", "dim")
        yield [label, *next(flowed(shares, width - len(label[0])))]


def _comparison(report: Report, by: str, width: int) -> Iterator[StyledLine]:
    if groups := compare(report, by):
        columns = [Column(by, flexible=True)]
        columns += [
            Column(title, "trend" not in title, optional=rank) for title, rank in COMPARISON.items()
        ]
        rows = [[cell(text) for text in comparison_row(group)] for group in groups]
        yield from table(columns, rows, width)


def _apart(report: Report, width: int) -> Iterator[StyledLine]:
    if report.unverified:
        yield from wrapped(words.APART, "red", width)
        yield from story(report, report.unverified, width)


def _other_agents(commits: Sequence[AgentCommit], width: int, full: bool) -> Iterator[StyledLine]:
    if not commits:
        return
    yield [(f"{counted(len(commits), 'commit')} by other agent tools", "bold")]
    for agent, tasks in words.by_agent(commits).items():
        own = [commit for group in tasks.values() for commit in group]
        times, named = [commit.time for commit in own], len(tasks.keys() - {None})
        facts = [counted(len(own), "commit"), counted(named, "task") if named else ""]
        facts += [time_span(min(times), max(times))]
        yield from flowed([(agent, "cyan"), *((fact, "dim") for fact in facts)], width, "  ")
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
    latest, diff = commits[0], total_diff(commit.diff for commit in commits)
    name = cell(latest.task) or cell(latest.commit[:8], "dim")
    return [name, cell(latest.subject), cell(len(commits)), diff_cell(diff)]
