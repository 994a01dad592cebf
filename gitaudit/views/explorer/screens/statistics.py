"""The two screens of totals: agents side by side, and the trend over time."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from rich.text import Text

from gitaudit.report.compare import (
    SCOPES,
    AgentTotals,
    Period,
    agent_totals,
    periods,
    recent_totals,
)
from gitaudit.report.model import Iteration, Run, Tally
from gitaudit.review.notes import Label
from gitaudit.util.text import counted, one_line
from gitaudit.views.explorer.core.cells import tally_columns
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.session import Key, Session
from gitaudit.views.explorer.core.table import TableColumn, TableScreen, next_of
from gitaudit.views.formatting import sparkline

NO_RECORDS = "No records that a trusted key signed, so there is nothing to add up."


class CompareScreen(TableScreen[AgentTotals]):
    """Agents side by side, within each repository or task list."""

    name = "compare"
    hints = "b repository or task list  f filter  s sort  e export"
    has_details = True

    def __init__(self, session: Session) -> None:
        self._scope: TableColumn[AgentTotals] = TableColumn(
            SCOPES[0], lambda row: row.scope, narrowest=10
        )
        totals: dict[str, TableColumn[AgentTotals]] = tally_columns(lambda row: row.tally)
        self._totals: list[TableColumn[AgentTotals]] = [
            self._scope,
            TableColumn("agent", lambda row: row.agent, narrowest=8),
            TableColumn("runs", lambda row: row.runs, number=True),
            *(replace(each, optional=name in ("tries", "time")) for name, each in totals.items()),
        ]
        super().__init__(session, self._totals)
        self._rows: list[AgentTotals] = []

    def refresh(self) -> None:
        store = self.session.store
        self._rows = agent_totals(store.verified_runs, self._scope.title, self._labels_of)
        questions = sorted({question for row in self._rows for question in row.answers})
        self.set_columns([*self._totals, *map(_label_column, questions)])
        super().refresh()

    def rows(self) -> Iterable[AgentTotals]:
        return self._rows

    def details(self) -> Iterator[Text]:
        answers = self.row.answers if self.row else {}
        for name, (question, yes, given) in answers.items():
            yield Text.assemble(
                (f"{one_line(name)}: {yes:,} of {given:,} yes", "magenta"),
                f"  {one_line(question)}",
            )
        if not answers:
            yield Text("None of its iterations has a label. Press L on one to add some.", "dim")

    def _labels_of(self, run: Run, iteration: Iteration) -> Iterable[Label]:
        target = Target(run.repository, run.id, iteration.record.iteration)
        return self.session.store.review(target).labels

    def empty_message(self) -> str:
        return NO_RECORDS

    def identity(self, row: AgentTotals) -> Hashable:
        return row.scope, row.agent

    def keys(self) -> Sequence[Key]:
        return (*super().keys(), Key("b", "by repository or by task list", self._rescope))

    def _rescope(self) -> None:
        self._scope.title = next_of(SCOPES, self._scope.title)
        self.start_over()


def _label_column(question: str) -> TableColumn[AgentTotals]:
    """Return the column that says how many of the answers to a question were yes."""

    def share(row: AgentTotals) -> float | None:
        answers = row.answers.get(question)
        return round(100 * answers.yes / answers.given, 1) if answers else None

    def show(row: AgentTotals) -> str:
        return f"{row.answers[question].yes:,}/{row.answers[question].given:,}"

    return TableColumn(one_line(question), share, show, "% yes", number=True, optional=True)


_CHARTED_COLUMNS = ("done", "success", "cost", "cost/task", "time")
_NAME_WIDTH = 11
_PEAK_WIDTH = 18
_WIDEST_BAR = 4


class TrendScreen(TableScreen[Period]):
    """Sparklines by day or week, above the totals that they draw."""

    name = "trend"
    hints = "b day or week  f filter  s sort  e export"

    def __init__(self, session: Session) -> None:
        self._period: TableColumn[Period] = TableColumn("day", lambda row: row.start.isoformat())
        totals: dict[str, TableColumn[Period]] = tally_columns(lambda row: row.tally)
        super().__init__(session, [self._period, *totals.values()])
        self._periods: list[Period] = []

    def rows(self) -> Iterable[Period]:
        self._periods = periods(self.session.store.verified_runs, self._period.title)
        return reversed(self._periods)

    def empty_message(self) -> str:
        return NO_RECORDS

    def identity(self, row: Period) -> Hashable:
        return row.start

    def keys(self) -> Sequence[Key]:
        return (*super().keys(), Key("b", "by day or by week", self._toggle))

    def heading(self) -> Sequence[Text]:
        return [*self._sparklines(), Text(), *super().heading()]

    def _sparklines(self) -> Iterator[Text]:
        room = max(self.width - _NAME_WIDTH - _PEAK_WIDTH, 1)
        by = self._period.title
        tallies = recent_totals(self._periods, by, room)
        bar = min(room // len(tallies), _WIDEST_BAR)
        yield Text(
            f"{counted(len(tallies), by)} to {self._periods[-1].start}; a dot means no data", "dim"
        )
        totals: dict[str, TableColumn[Tally | None]] = tally_columns(lambda tally: tally)
        for name in _CHARTED_COLUMNS:
            column = totals[name]
            peak = column.cell(max(tallies, key=lambda tally: column.value(tally) or 0))
            marks = sparkline([column.value(tally) for tally in tallies])
            bars = "".join(mark.center(bar) if mark == "·" else mark * bar for mark in marks)
            yield Text.assemble(name.ljust(_NAME_WIDTH), (bars, "cyan"), ("  peak ", "dim"), peak)

    def _toggle(self) -> None:
        self._period.title = next_of(("day", "week"), self._period.title)
        self.start_over()
