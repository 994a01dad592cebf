"""A run's iterations."""

import time
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from rich.text import Text

from gitaudit.report.model import Diff, Iteration, Trust
from gitaudit.runs import folders
from gitaudit.runs.events import iteration_facts
from gitaudit.runs.progress import Progress
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.explorer.core import cells
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.session import Session
from gitaudit.views.explorer.core.table import TableColumn, TableScreen
from gitaudit.views.formatting import diff_size, money
from gitaudit.views.report.checks import checks_text
from gitaudit.views.report.summary import signature_text


class IterationRow(NamedTuple):
    """A recorded iteration, or one that only this clone's files know of."""

    number: int
    status: str
    task: str | None = None
    title: str = ""
    started: float | None = None
    seconds: float | None = None
    cost: float | None = None
    estimated: bool = False
    partial: bool = False
    recorded: Iteration | None = None


class IterationsScreen(TableScreen[IterationRow]):
    name = "iterations"
    hints = "Enter open  c comment  L label  y copy  T search transcripts"
    has_details = True

    def __init__(self, session: Session, run: Target) -> None:
        self._run = run
        columns: list[TableColumn[IterationRow]] = [
            TableColumn("#", lambda row: row.number, number=True),
            cells.date_column("start", lambda row: row.started, "%H:%M"),
            TableColumn("task", lambda row: row.task, narrowest=8),
            TableColumn(
                "status", lambda row: row.status, lambda row: cells.status_text(row.status)
            ),
            TableColumn(
                "cost",
                lambda row: row.cost,
                lambda row: money(row.cost, row.estimated, row.partial),
                "USD",
                number=True,
                marks=lambda row: (row.estimated, row.partial),
            ),
            TableColumn(
                "time",
                lambda row: row.seconds,
                lambda row: format_duration(row.seconds or 0),
                "seconds",
                number=True,
            ),
            TableColumn(
                "diff",
                _lines_changed,
                lambda row: diff_size(_landed(row.recorded)),
                "lines",
                number=True,
                optional=True,
            ),
            TableColumn("review", self._decision),
            TableColumn("title", lambda row: row.title, self._title_cell, narrowest=24),
            TableColumn(
                "turns",
                lambda row: row.recorded and row.recorded.record.turns,
                number=True,
                optional=True,
            ),
            TableColumn(
                "model", lambda row: row.recorded and row.recorded.record.model, optional=True
            ),
        ]
        super().__init__(session, columns)

    def rows(self) -> Iterable[IterationRow]:
        store = self.session.store
        data = store.runs.get(self._run)
        progress = store.local.get(self._run)
        lines = [_recorded(each) for each in data.iterations] if data else []
        last = lines[-1].number if lines else 0
        if progress and store.is_under_way(self._run.at(progress.iteration)):
            if (line := _under_way(progress)).number > last:
                lines.append(line)
        elif data and store.has_all_history and self._run not in store.live:
            lines += _unrecorded(store.git_dir_of(self._run), data.id, last)
        return lines

    def empty_message(self) -> str:
        return "This run has no iterations yet."

    def identity(self, row: IterationRow) -> Hashable:
        return row.number

    def target(self) -> Target:
        return self._run.at(self.row and self.row.number)

    def open(self) -> None:
        self.session.descend(self.target())

    def details(self) -> Iterator[Text]:
        row = self.row
        store = self.session.store
        if row and row.title:
            yield Text(one_line(f"{row.task}: {row.title}"), "bold")
        yield from cells.review_details(store, self.target())
        if row and (recorded := row.recorded):
            data = store.runs[self._run]
            findings = (
                each
                for each in data.findings
                if each.commit == recorded.commit or recorded.address in each.edited
            )
            yield from cells.finding_lines(findings, data)
            yield from record_lines(recorded)
        elif progress := store.local.get(self._run):
            yield cells.facts_line(progress.step, progress.preview)

    def _decision(self, row: IterationRow) -> str | None:
        decision = self.session.store.decisions.get(self._run.at(row.number).address)
        return decision.word if decision else None

    def _title_cell(self, row: IterationRow) -> Text:
        store = self.session.store
        target = self._run.at(row.number)
        reviewed = store.threads_on(target) or store.review(target).labels
        trust = row.recorded.trust if row.recorded else Trust.SIGNED
        return Text.assemble(
            (f"{cells.COMMENT_MARK} " if reviewed else "", "magenta"),
            (f"[{trust}] " if trust != Trust.SIGNED else "", "red"),
            one_line(row.title),
        )


def record_lines(iteration: Iteration) -> Iterator[Text]:
    record = iteration.record
    landed = _landed(iteration)
    signed = (
        signature_text(iteration)
        if iteration.verified
        else f"unverified: {signature_text(iteration)}"
    )
    yield cells.facts_line(f"commit {iteration.commit[:8]}", signed, record.agent, record.model)
    yield cells.facts_line(
        checks_text(iteration, "{}/{} checks passed"),
        counted(record.turns, "turn") if record.turns else None,
        record.tokens and f"{record.tokens.input:,} tokens in, {record.tokens.output:,} out",
        record.retries and counted(record.retries.times, "retry", "retries"),
        record.fallback and f"stood in for {record.fallback.agent}",
        record.denied and f"denied {record.denied}",
        f"sandbox refused {', '.join(record.refused_hosts)}" if record.refused_hosts else None,
        diff_size(landed) if landed else None,
    )


def _recorded(iteration: Iteration) -> IterationRow:
    record = iteration.record
    title = iteration.title or record.reason or ""
    return IterationRow(
        record.iteration,
        iteration.result,
        record.task,
        title,
        record.started,
        record.duration,
        iteration.cost_usd,
        bool(record.cost and record.cost.estimated),
        bool(record.cost and record.cost.partial),
        iteration,
    )


def _under_way(progress: Progress) -> IterationRow:
    started = progress.iteration_started or time.time()
    return IterationRow(
        progress.iteration or 1,
        "running",
        progress.task,
        progress.title or "",
        started,
        round(max(time.time() - started, 0)),
        progress.running_cost_usd,
        progress.cost_estimated,
    )


def _unrecorded(common_dir: str, run: str, after: int) -> list[IterationRow]:
    numbers = [number for number in folders.list_iterations(common_dir, run) if number > after]
    facts = iteration_facts(folders.run_folder(common_dir, run)) if numbers else {}
    known = ((number, facts.get(number, {})) for number in numbers)
    return [
        IterationRow(number, "no record", each.get("task"), each.get("title", ""))
        for number, each in known
    ]


def _landed(iteration: Iteration | None) -> Diff | None:
    return iteration.diff if iteration and iteration.done else None


def _lines_changed(row: IterationRow) -> int | None:
    diff = _landed(row.recorded)
    return diff.added + diff.removed if diff else None
