"""Cells and detail lines that several screens share."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rich.text import Text

from gitaudit.report.causes import causes_of
from gitaudit.report.model import Finding, Tally
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.explorer.core.model import RunData, Target
from gitaudit.views.explorer.core.store import Store
from gitaudit.views.explorer.core.table import RowT, TableColumn
from gitaudit.views.formatting import STATUS_MARKS, cost_per_task, dotted, percent, total_cost
from gitaudit.views.reviews import label_lines, thread_lines

COMMENT_MARK = "¶"
_HALF_A_YEAR = 183 * 86400


def date_column(
    title: str,
    timestamp: Callable[[RowT], float | None],
    date_format: str,
    old_date_format: str = "",
) -> TableColumn[RowT]:
    def value(row: RowT) -> str | None:
        known = timestamp(row)
        return None if known is None else time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(known))

    def show(row: RowT) -> Text:
        known = timestamp(row) or 0
        is_old = abs(time.time() - known) > _HALF_A_YEAR
        shown = old_date_format if old_date_format and is_old else date_format
        return Text(time.strftime(shown, time.localtime(known)), "blue")

    return TableColumn(title, value, show)


def tally_columns(tally_of: Callable[[RowT], Tally | None]) -> dict[str, TableColumn[RowT]]:
    """Return the columns of totals by their titles, given a way to total a row."""

    def column(
        title: str, value: Callable[[Tally], float | None], show: Callable[[Tally], str], unit: str
    ) -> TableColumn[RowT]:
        def of_row(read: Callable[[Tally], Any]) -> Callable[[RowT], Any]:
            return lambda row: None if (tally := tally_of(row)) is None else read(tally)

        marks = of_row(lambda t: (t.cost_estimated, t.cost_partial)) if unit == "USD" else None
        return TableColumn(title, of_row(value), of_row(show), unit, number=True, marks=marks)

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
            cost_per_task,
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
    if status == "running":
        return Text("● running", "cyan")
    mark, colour = STATUS_MARKS.get(status, ("!", "red"))
    return Text(f"{mark} {status}", colour)


def facts_line(*facts: str | None) -> Text:
    return Text(one_line(dotted(*facts)))


def finding_lines(items: Iterable[Finding], data: RunData) -> Iterator[Text]:
    for item, also in causes_of(list(items), list(filter(None, [data.verified, data.unverified]))):
        yield Text.assemble(
            (f"! {one_line(item.message)}", "yellow"), (f"  → {one_line(item.command)}", "cyan")
        )
        yield from (Text(f"  also {one_line(each.message)}", "dim") for each in also)


def comment_line(line: str) -> Text:
    """Style one of `thread_lines`: a heading in colour, and the text behind a bar plain."""
    return Text(line.expandtabs(4), "" if line.lstrip().startswith("│") else "magenta")


def decision_lines(store: Store, target: Target) -> Iterator[Text]:
    if decision := store.decisions.get(target.address):
        yield Text(one_line(f"{decision.task} {decision.summary}"), "magenta")


def review_details(store: Store, target: Target) -> Iterator[Text]:
    yield from decision_lines(store, target)
    for thread in store.threads_on(target):
        yield from map(
            comment_line, thread_lines(thread, with_address=thread.address != target.address)
        )
    if target.row is None:
        review = store.review(target)
        yield from (Text(line, "magenta") for line in label_lines(review.labels))
        if review.hidden and not store.agent_notes:
            yield Text(f"{counted(review.hidden, 'agent note')} hidden; A shows them", "dim")
