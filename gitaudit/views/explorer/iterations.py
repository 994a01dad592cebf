"""A run's iterations."""

import time
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from gitaudit.report.model import SIGNED, Diff, Iteration
from gitaudit.runs import folders
from gitaudit.runs.events import iteration_facts
from gitaudit.runs.progress import Progress
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.explorer import cells
from gitaudit.views.explorer.columns import Column
from gitaudit.views.explorer.table import Table
from gitaudit.views.explorer.target import Target
from gitaudit.views.formatting import diff_size, money
from gitaudit.views.report.summary import proof

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session


class Line(NamedTuple):
    """A recorded iteration, or one that only this clone's files know of."""

    number: int
    status: str
    task: str | None = None
    about: str = ""
    started: float | None = None
    seconds: float | None = None
    cost: float | None = None
    estimated: bool = False
    recorded: Iteration | None = None


class Iterations(Table[Line]):
    name = "iterations"
    hints = "Enter open  c comment  L label  y copy  T search transcripts"
    has_details = True

    def __init__(self, session: "Session", run: Target) -> None:
        self._run = run
        columns: list[Column[Line]] = [
            Column("#", lambda row: row.number, number=True),
            cells.date_column("start", lambda row: row.started, "%H:%M"),
            Column("task", lambda row: row.task, narrowest=8),
            Column("status", lambda row: row.status, lambda row: cells.status_text(row.status)),
            Column(
                "cost",
                lambda row: row.cost,
                lambda row: money(row.cost, row.estimated),
                "USD",
                number=True,
            ),
            Column(
                "time",
                lambda row: row.seconds,
                lambda row: format_duration(row.seconds or 0),
                "seconds",
                number=True,
            ),
            Column(
                "diff",
                _lines_changed,
                lambda row: diff_size(_landed(row.recorded)),
                "lines",
                number=True,
                optional=True,
            ),
            Column("title", lambda row: row.about, self._about, narrowest=24),
            Column(
                "turns",
                lambda row: row.recorded and row.recorded.record.turns,
                number=True,
                optional=True,
            ),
            Column("model", lambda row: row.recorded and row.recorded.record.model, optional=True),
        ]
        super().__init__(session, columns)

    def rows(self) -> Iterable[Line]:
        library = self.session.library
        entry, progress = library.entries.get(self._run), library.local.get(self._run)
        lines = [_recorded(each) for each in entry.iterations] if entry else []
        last = lines[-1].number if lines else 0
        if progress and library.is_under_way(self._run.at(progress.iteration)):
            if (line := _under_way(progress)).number > last:
                lines.append(line)
        elif entry and library.is_whole and self._run not in library.live:
            lines += _unrecorded(library.maker_of(self._run), entry.id, last)
        return lines

    def nothing(self) -> str:
        return "This run has no iterations yet."

    def identity(self, row: Line) -> Hashable:
        return row.number

    def target(self) -> Target:
        return self._run.at(self.row and self.row.number)

    def open(self) -> None:
        self.session.descend(self.target())

    def details(self) -> Iterator[Text]:
        row, library = self.row, self.session.library
        if row and row.about:
            yield Text(one_line(f"{row.task}: {row.about}"), "bold")
        yield from cells.review_details(library, self.target())
        if row and (recorded := row.recorded):
            findings = library.entries[self._run].findings
            yield from cells.attention_lines(
                each for each in findings if each.commit == recorded.commit
            )
            yield from record_lines(recorded)
        elif progress := library.local.get(self._run):
            yield cells.facts_line(progress.step, progress.preview)

    def _about(self, row: Line) -> Text:
        library, target = self.session.library, self._run.at(row.number)
        reviewed = library.threads_on(target) or library.review(target).labels
        trust = row.recorded.trust if row.recorded else SIGNED
        return Text.assemble(
            (f"{cells.COMMENT_MARK} " * bool(reviewed), "magenta"),
            (f"[{trust}] " * (trust != SIGNED), "red"),
            one_line(row.about),
        )


def record_lines(iteration: Iteration) -> Iterator[Text]:
    record, landed = iteration.record, _landed(iteration)
    signed = proof(iteration) if iteration.counts else f"unverified: {proof(iteration)}"
    yield cells.facts_line(f"commit {iteration.commit[:8]}", signed, record.agent, record.model)
    yield cells.facts_line(
        record.checks and "{}/{} checks passed".format(*record.checks),
        counted(record.turns, "turn") if record.turns else None,
        record.tokens and f"{record.tokens.input:,} tokens in, {record.tokens.output:,} out",
        record.denied and f"denied {record.denied}",
        diff_size(landed) if landed else None,
    )


def _recorded(iteration: Iteration) -> Line:
    record = iteration.record
    about = iteration.title or record.reason or ""
    return Line(
        record.iteration,
        record.status,
        record.task,
        about,
        record.started,
        record.duration,
        iteration.cost_usd,
        bool(record.cost and record.cost.estimated),
        iteration,
    )


def _under_way(progress: Progress) -> Line:
    started = progress.iteration_started or time.time()
    return Line(
        progress.iteration or 1,
        "running",
        progress.task,
        progress.title or "",
        started,
        round(max(time.time() - started, 0)),
        progress.running_cost_usd,
        progress.cost_estimated,
    )


def _unrecorded(common_dir: str, run: str, after: int) -> list[Line]:
    numbers = [number for number in folders.list_iterations(common_dir, run) if number > after]
    facts = iteration_facts(folders.run_folder(common_dir, run)) if numbers else {}
    known = ((number, facts.get(number, {})) for number in numbers)
    return [Line(at, "no record", each.get("task"), each.get("title", "")) for at, each in known]


def _landed(iteration: Iteration | None) -> Diff | None:
    return iteration.diff if iteration and iteration.done else None


def _lines_changed(row: Line) -> int | None:
    diff = _landed(row.recorded)
    return diff.added + diff.removed if diff else None
