"""Sparklines by day or week, above the figures that they draw."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from gitaudit.report.model import Tally
from gitaudit.report.trends import Period, latest, periods
from gitaudit.util.text import counted
from gitaudit.views.explorer.cells import tally_columns
from gitaudit.views.explorer.columns import Column
from gitaudit.views.explorer.compare import NO_RECORDS
from gitaudit.views.explorer.table import Table, next_of
from gitaudit.views.explorer.view import Key
from gitaudit.views.formatting import sparkline

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session

_DRAWN = ("done", "success", "cost", "cost/task", "time")
_NAME_WIDTH, _PEAK_WIDTH, _WIDEST_BAR = 11, 18, 4


class Trend(Table[Period]):
    name = "trend"
    hints = "b day or week  f filter  s sort  e export"

    def __init__(self, session: "Session") -> None:
        self._period: Column[Period] = Column("day", lambda row: row.start.isoformat())
        figures: dict[str, Column[Period]] = tally_columns(lambda row: row.tally)
        super().__init__(session, [self._period, *figures.values()])
        self._periods: list[Period] = []

    def rows(self) -> Iterable[Period]:
        self._periods = periods(self.session.library.verified_runs, self._period.title)
        return reversed(self._periods)

    def nothing(self) -> str:
        return NO_RECORDS

    def identity(self, row: Period) -> Hashable:
        return row.start

    def keys(self) -> Sequence[Key]:
        return (*super().keys(), Key("b", "by day or by week", self._toggle))

    def heading(self) -> Sequence[Text]:
        return [*self._sparklines(), Text(), *super().heading()]

    def _sparklines(self) -> Iterator[Text]:
        room, by = max(self.width - _NAME_WIDTH - _PEAK_WIDTH, 1), self._period.title
        tallies = latest(self._periods, by, room)
        bar = min(room // len(tallies), _WIDEST_BAR)
        yield Text(
            f"{counted(len(tallies), by)} to {self._periods[-1].start}; a dot has no figure", "dim"
        )
        figures: dict[str, Column[Tally | None]] = tally_columns(lambda tally: tally)
        for name in _DRAWN:
            column = figures[name]
            peak = column.cell(max(tallies, key=lambda tally: column.value(tally) or 0))
            marks = sparkline([column.value(tally) for tally in tallies])
            bars = "".join(mark.center(bar) if mark == "·" else mark * bar for mark in marks)
            yield Text.assemble(name.ljust(_NAME_WIDTH), (bars, "cyan"), ("  peak ", "dim"), peak)

    def _toggle(self) -> None:
        self._period.title = next_of(("day", "week"), self._period.title)
        self.start_over()
