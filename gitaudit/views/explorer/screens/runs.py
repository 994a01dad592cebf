"""The first screen: a row for each run."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from rich.text import Text

from gitaudit.history.selection import Selection
from gitaudit.report.model import Tally, tally
from gitaudit.runs.progress import Progress
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.explorer.core import cells
from gitaudit.views.explorer.core.model import RunData, Target
from gitaudit.views.explorer.core.session import Key, Session
from gitaudit.views.explorer.core.table import TableColumn, TableScreen, next_of
from gitaudit.views.formatting import colour_of, diff_size, dotted, time_span, total_cost
from gitaudit.views.report.summary import headline, state
from gitaudit.views.run.status import AFTER_A_CRASH

_GROUPINGS = ("", "agent", "repository")


class RunsScreen(TableScreen[RunData]):
    name = "runs"
    hints = "Enter open  / search  f filter  s sort  b group  e export"
    has_details = True

    def __init__(self, session: Session) -> None:
        totals = cells.tally_columns(self._tally)
        columns: list[TableColumn[RunData]] = [
            cells.date_column("date", self._started, "%b %d %H:%M", "%b %d  %Y"),
            TableColumn("agent", self._agent, narrowest=6),
            TableColumn("branch", self._branch, narrowest=6),
            totals["done"],
            replace(totals["tries"], optional=True),
            TableColumn("status", self._status, self._status_cell, narrowest=15),
            totals["cost"],
            totals["time"],
            TableColumn("tasks", self._tasks, self._first_task, optional=True),
            TableColumn(
                "models", lambda row: (row.run and ", ".join(row.run.models)) or None, narrowest=8
            ),
            TableColumn("run", lambda row: row.id, lambda row: Text(row.id, "dim"), optional=True),
            TableColumn(
                "repository",
                lambda row: row.repository,
                narrowest=10,
                optional=len(session.repos) == 1,
            ),
        ]
        super().__init__(session, columns)
        self._grouping = ""

    def rows(self) -> Iterable[RunData]:
        runs = self.session.store.runs.values()
        return sorted(runs, key=lambda row: (self._started(row) or 0, row.id), reverse=True)

    def empty_message(self) -> str:
        where = ", ".join(repo.folder for repo in self.session.repos)
        narrowed = "" if self.session.store.selection == Selection() else " that the flags select"
        return (
            f"No runs{narrowed} on any branch of {where}.\n"
            "Start one with `gitaudit run`, or bring others' with `git fetch` and press R."
        )

    def identity(self, row: RunData) -> Hashable:
        return row.target

    def keys(self) -> Sequence[Key]:
        return (*super().keys(), Key("b", "group by agent or repository", self._regroup))

    def state(self) -> str:
        return dotted(self._grouping and f"by {self._grouping}", super().state())

    def target(self) -> Target | None:
        return self.row.target if self.row else None

    def open(self) -> None:
        if target := self.target():
            self.session.descend(target)

    def grouped(self, rows: list[RunData]) -> Iterator[RunData | Text]:
        if not self._grouping:
            yield from rows
            return
        groups: dict[str, list[RunData]] = {}
        for row in rows:
            name = self._agent(row) if self._grouping == "agent" else row.repository
            groups.setdefault(name or "unknown", []).append(row)
        for name, members in sorted(groups.items()):
            total = tally(
                [each for row in members if row.verified for each in row.verified.iterations]
            )
            summary = cells.facts_line(counted(len(members), "run"), *_totals(total))
            yield Text.assemble((one_line(name), "bold green"), "  ", (summary.plain, "green"))
            yield from members

    def details(self) -> Iterator[Text]:
        row = self.row
        store = self.session.store
        if not row:
            return
        if progress := store.live_progress(row.target):
            activity = (
                f"iteration {progress.iteration or 1}",
                progress.task,
                progress.step,
                progress.preview,
            )
            yield Text.assemble(("● ", "cyan"), cells.facts_line(*activity))
        if self._status(row) == "crashed" and not (row.run and row.run.stop):
            yield Text(AFTER_A_CRASH, "red")
        if row.run:
            left = row.run.stop and row.run.stop.tasks_left
            span = time_span(row.run.started, row.run.ended)
            yield cells.facts_line(
                span, *_totals(self._tally(row)), f"{counted(left, 'task')} left" if left else None
            )
        if row.unverified:
            records = counted(len(row.unverified.iterations), "record")
            yield Text(f"! No trusted key signed {records}; not counted in the totals.", "red")
        yield from cells.review_details(store, row.target)
        yield from cells.finding_lines(row.findings, row)
        for each in row.iterations:
            mark = cells.status_text(each.result)[:2]
            yield Text.assemble(mark, one_line(f"{each.record.task} {headline([each])}"))

    def _regroup(self) -> None:
        self._grouping = next_of(_GROUPINGS, self._grouping)
        self.start_over()

    def _progress(self, row: RunData) -> Progress:
        """Return the run's local progress: all that is known before its first commit."""
        return self.session.store.local.get(row.target) or Progress()

    def _tally(self, row: RunData) -> Tally | None:
        is_half_read = row.run and row.run.cut and not self.session.store.is_loaded
        return None if is_half_read else row.tally

    def _started(self, row: RunData) -> float | None:
        return row.run.started if row.run else self._progress(row).started

    def _agent(self, row: RunData) -> str | None:
        return ", ".join(row.run.agents) if row.run else self._progress(row).agent

    def _tasks(self, row: RunData) -> str | None:
        return " ".join(self._task_ids(row)) or None

    def _first_task(self, row: RunData) -> str:
        first, *others = self._task_ids(row)
        return f"{first} +{len(others)}" if others else first

    def _task_ids(self, row: RunData) -> list[str]:
        tasks = [*(each.record.task for each in row.iterations), self._progress(row).task]
        return list(dict.fromkeys(filter(None, tasks)))

    def _branch(self, row: RunData) -> str | None:
        return row.run.branch if row.run else self._progress(row).branch

    def _status(self, row: RunData) -> str:
        if row.target in self.session.store.live:
            return "running"
        progress = self.session.store.local.get(row.target)
        if progress and progress.state == "running" and not (row.run and row.run.stop):
            return "crashed"
        if row.verified:
            return state(row.verified)
        return "unverified" if row.unverified else "no record"

    def _status_cell(self, row: RunData) -> Text:
        """Return the status, with any `!` in front so that a narrow column keeps it."""
        status = one_line(self._status(row))
        mark = ("! ", "bold red") if row.findings or row.unverified else ""
        return Text.assemble(mark, (status, colour_of(status)))


def _totals(total: Tally | None) -> list[str]:
    if not total or not total.iterations:
        return []
    done = (
        f"{counted(total.tasks_done, 'task')} done in {counted(total.iterations, 'try', 'tries')}"
    )
    cost = "cost unknown" if total.cost_usd is None else total_cost(total)
    return [done, cost, format_duration(total.seconds), diff_size(total.diff) if total.diff else ""]
