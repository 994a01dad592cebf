"""Cells and detail lines that several screens share."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rich.text import Text

from gitaudit.report.model import Finding, Tally
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.explorer.columns import Column, Row
from gitaudit.views.explorer.library import Library
from gitaudit.views.explorer.target import Target
from gitaudit.views.formatting import STATUS_MARKS, dotted, money, percent, total_cost
from gitaudit.views.reviews import label_lines, thread_lines

COMMENT_MARK = "¶"
_HALF_A_YEAR = 183 * 86400


def date_column(
    title: str, moment: Callable[[Row], float | None], form: str, old_form: str = ""
) -> Column[Row]:
    def value(row: Row) -> str | None:
        known = moment(row)
        return None if known is None else time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(known))

    def show(row: Row) -> Text:
        known = moment(row) or 0
        shown = old_form if old_form and abs(time.time() - known) > _HALF_A_YEAR else form
        return Text(time.strftime(shown, time.localtime(known)), "blue")

    return Column(title, value, show)


def tally_columns(tally_of: Callable[[Row], Tally | None]) -> dict[str, Column[Row]]:
    def column(
        title: str, value: Callable[[Tally], float | None], show: Callable[[Tally], str], unit: str
    ) -> Column[Row]:
        def of_row(figure: Callable[[Tally], Any]) -> Callable[[Row], Any]:
            return lambda row: None if (tally := tally_of(row)) is None else figure(tally)

        return Column(title, of_row(value), of_row(show), unit, number=True)

    def per_task(total: float | None, tally: Tally) -> float | None:
        if total is None or not tally.tasks_done:
            return None
        return round(total / tally.tasks_done, 4)

    columns = (
        column("tries", lambda t: t.iterations, lambda t: f"{t.iterations:,}", ""),
        column("done", lambda t: t.tasks_done, lambda t: f"{t.tasks_done:,}", ""),
        column(
            "success",
            lambda t: round(100 * (t.success_rate or 0), 1),
            lambda t: percent(t.success_rate),
            "%",
        ),
        column("cost", lambda t: t.cost_usd, total_cost, "USD"),
        column(
            "cost/task",
            lambda t: per_task(t.cost_usd, t),
            lambda t: money(t.cost_per_task, t.cost_estimated) + "+" * bool(t.unknown_cost),
            "USD",
        ),
        column(
            "time", lambda t: round(t.seconds, 1), lambda t: format_duration(t.seconds), "seconds"
        ),
        column(
            "time/task",
            lambda t: per_task(t.seconds, t),
            lambda t: format_duration(t.seconds / t.tasks_done),
            "seconds",
        ),
    )
    return {each.title: each for each in columns}


def status_text(status: str) -> Text:
    mark, colour = STATUS_MARKS.get(status, ("●", "cyan") if status == "running" else ("!", "red"))
    return Text(f"{mark} {status}", colour)


def facts_line(*facts: str | None) -> Text:
    return Text(one_line(dotted(*facts)))


def attention_lines(items: Iterable[Finding]) -> Iterator[Text]:
    for item in items:
        yield Text.assemble(
            (f"! {one_line(item.message)}", "yellow"), (f"  → {one_line(item.command)}", "cyan")
        )


def comment_line(line: str) -> Text:
    """One of `thread_lines`: the text of a comment stands behind a bar."""
    return Text(line.expandtabs(4), "" if line.lstrip().startswith("│") else "magenta")


def review_details(library: Library, target: Target) -> Iterator[Text]:
    for thread in library.threads_on(target):
        yield from map(
            comment_line, thread_lines(thread, with_address=thread.address != target.address)
        )
    if target.row is None:
        review = library.review(target)
        yield from (Text(line, "magenta") for line in label_lines(review.labels))
        if review.hidden and not library.agent_notes:
            yield Text(f"{counted(review.hidden, 'agent note')} hidden; A shows them", "dim")
