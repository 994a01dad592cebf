"""The report as Markdown, for a pull request or a chat."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gitaudit.report.compare import compare
from gitaudit.report.model import Report, Run, seconds_by_step, tally, total_diff
from gitaudit.util.text import one_line
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import STATUS_MARKS, UNKNOWN, diff_size, format_steps, total_cost
from gitaudit.views.report import other_tools, summary
from gitaudit.views.report.summary import COMPARISON_COLUMNS, comparison_row
from gitaudit.views.reviews import review_lines

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_WORD_JOINER = "&#8288;"


def escaped(text: str) -> str:
    """Escape text so that it opens no tag, link, table cell or formula, and mentions nobody."""
    text = re.sub("[&<>]", lambda found: _ENTITIES[found[0]], one_line(text))
    text = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", text)
    return re.sub(r"@|#(?=\d)|:(?=//)|www(?=\.)", rf"\g<0>{_WORD_JOINER}", text)


def _code(text: str) -> str:
    text = one_line(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def markdown_lines(report: Report, by: str | None = None) -> Iterator[str]:
    yield f"## Agent report: {escaped(summary.title(report))}"
    yield from _paragraph(summary.scope(report), summary.freshness(report))
    yield from ("", f"**{summary.verdict(report)}**")
    if causes := summary.attention(report):
        yield ""
    for finding, also in causes:
        where = f"{finding.repository}: " if len(report.sources) > 1 else ""
        yield f"- **{finding.kind}**: {escaped(where + finding.message)}"
        if finding.evidence:
            yield f"  - Evidence: {escaped(finding.evidence)}"
        for item in also:
            evidence = f". {item.evidence}" if item.evidence else ""
            yield f"  - Also **{item.kind}**: {escaped(item.message + evidence)}"
        yield f"  - Next: {_code(finding.command)}"
    yield from _paragraph(*summary.totals(report), summary.not_landed(report))
    if by and report.runs:
        yield from _table([by, *COMPARISON_COLUMNS], map(comparison_row, compare(report, by)))
    else:
        for run in report.runs:
            yield from _run(report, run)
    if steps := seconds_by_step(report.iterations):
        yield from _paragraph(f"Time by step: {', '.join(format_steps(steps))}")
    if report.unverified:
        yield from ("", f"### {summary.UNVERIFIED_HEADING}")
    for run in report.unverified:
        yield from _run(report, run)
    yield from _other_agents(report, by)
    for note in (*summary.nothing_found(report), *summary.footnotes(report)):
        yield from _paragraph(note)


def _run(report: Report, run: Run) -> Iterator[str]:
    yield from ("", f"### Run {escaped(run.id)}")
    yield from _paragraph(*summary.run_facts(run, report), summary.outcome(run))
    rows = []
    for task, attempts in run.tasks.items():
        totals = tally(attempts)
        last = attempts[-1]
        rows.append(
            [
                f"{STATUS_MARKS[last.result][0]} {task}",
                summary.task_line(attempts),
                str(len(attempts)),
                diff_size(totals.diff),
                format_duration(totals.seconds),
                UNKNOWN if totals.turns is None else str(totals.turns),
                total_cost(totals),
                ", ".join(summary.signature_texts(attempts)).removeprefix("signed by "),
                last.commit[:8],
            ]
        )
    yield from _table(
        ["task", "result", "tries", "diff", "time", "turns", "cost", "signer", "commit"], rows
    )
    reviews = report.source_of(run).reviews
    for address in (run.id, *(iteration.address for iteration in run.iterations)):
        if address in reviews:
            yield from ("", f"> Review of {escaped(address)}")
            yield from (f"> · {escaped(line)}  " for line in review_lines(reviews[address]))


def _other_agents(report: Report, by: str | None) -> Iterator[str]:
    if not report.other_agents:
        return
    yield from ("", f"### {other_tools.heading(report)}")
    yield from _paragraph(other_tools.changed_most(report))
    if by:
        yield from _table([by, *other_tools.GROUP_COLUMNS], other_tools.group_rows(report, by))
    else:
        rows = (
            [
                agent,
                task or UNKNOWN,
                found[0].subject,
                str(len(found)),
                diff_size(total_diff(each.diff for each in found)),
            ]
            for agent, tasks in other_tools.by_agent(report.other_agents).items()
            for task, found in tasks.items()
        )
        yield from _table(["agent", "task", "latest", "commits", "diff"], rows)


def _paragraph(*parts: str) -> Sequence[str]:
    text = " · ".join(escaped(part) for part in parts if part)
    return ("", re.sub(r"^[#+-]", r"\\\g<0>", text)) if text else ()


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield from ("", f"| {' | '.join(header)} |", "|---" * len(header) + "|")
    for row in rows:
        yield f"| {' | '.join(map(escaped, row))} |"
