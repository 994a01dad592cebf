"""Agents side by side, within each repository or task list."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gitaudit.report.trends import SCOPES, Standing, standings
from gitaudit.views.explorer.cells import tally_columns
from gitaudit.views.explorer.columns import Column
from gitaudit.views.explorer.table import Table, next_of
from gitaudit.views.explorer.view import Key

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session

NO_RECORDS = "No records that a trusted key signed, so there is nothing to add up."


class Compare(Table[Standing]):
    name = "compare"
    hints = "b repository or task list  f filter  s sort  e export"

    def __init__(self, session: "Session") -> None:
        self._scope: Column[Standing] = Column(SCOPES[0], lambda row: row.scope, narrowest=10)
        figures: dict[str, Column[Standing]] = tally_columns(lambda row: row.tally)
        columns: list[Column[Standing]] = [
            self._scope,
            Column("agent", lambda row: row.agent, narrowest=8),
            Column("runs", lambda row: row.runs, number=True),
            *(replace(each, optional=name in ("tries", "time")) for name, each in figures.items()),
        ]
        super().__init__(session, columns)

    def rows(self) -> Iterable[Standing]:
        return standings(self.session.library.verified_runs, self._scope.title)

    def nothing(self) -> str:
        return NO_RECORDS

    def identity(self, row: Standing) -> Hashable:
        return row.scope, row.agent

    def keys(self) -> Sequence[Key]:
        return (*super().keys(), Key("b", "by repository or by task list", self._rescope))

    def _rescope(self) -> None:
        self._scope.title = next_of(SCOPES, self._scope.title)
        self.start_over()
