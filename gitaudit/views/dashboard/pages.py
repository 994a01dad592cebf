"""Renders the dashboard's pages from git and the runs' files, with the report's templates."""

import os
from collections.abc import Collection
from functools import lru_cache

from gitaudit.git.repo import Repo
from gitaudit.history.address import find_run, matching_runs
from gitaudit.history.selection import Selection
from gitaudit.replay.excerpt import cause_lines, failure_excerpt
from gitaudit.report.build import look_up
from gitaudit.report.model import Report
from gitaudit.report.titles import with_titles
from gitaudit.runs import folders
from gitaudit.runs.events import iteration_facts
from gitaudit.runs.progress import RunEvent
from gitaudit.runs.status import Status, current_run, has_events, read_status, run_status
from gitaudit.transcripts import checks
from gitaudit.transcripts.checks import CheckOutput, check_outputs
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.stored import Address, StoredTranscript, stored_at, stored_in
from gitaudit.util.errors import GitauditError
from gitaudit.views.dashboard import rows
from gitaudit.views.dashboard.history import History, Window
from gitaudit.views.dashboard.urls import Urls
from gitaudit.views.formatting import UNKNOWN
from gitaudit.views.report import charts
from gitaudit.views.report.html import environment, render_report
from gitaudit.views.run import status as status_text
from gitaudit.views.run.event_lines import clock
from gitaudit.views.runs import about

LISTED_RUNS = 50
MAX_ROW_LENGTH = 20_000
FAILING_LINES = 20
_ALWAYS_SHOWN = ("Task", "Iteration", "Step", "Latest", "Tasks", "Cost")


class Pages:
    def __init__(self, repo: Repo, token: str) -> None:
        self._repo = repo
        self._common_dir = repo.common_dir
        self.history = History(repo)
        self.url = Urls(token)
        self._shared = {
            "url": self.url,
            "links": self.url,
            "project": repo.name,
            "clock": clock,
            "status_text": status_text,
            "steady_facts": _steady_facts,
            "about": about,
            "failing_part": _failing_part,
        }

    def current_run(self) -> str | None:
        return current_run(self._repo.git_dir, self._common_dir)

    def run_named(self, name: str) -> str:
        """Return the whole id of a run. That of a run with files here needs no history."""
        if matching_runs(name, folders.list_runs(self._common_dir)) == [name]:
            return name
        return self.history.kept(("run", name), lambda repo: find_run([repo], name))

    def overview(self, watched: str | None = None) -> str:
        """Render the first page. One that is open names the run that it shows, and keeps it."""
        if not (watched and self._ran_here(watched)):
            watched = self.current_run()
        runs = dict.fromkeys(filter(None, [watched, *self.history.live_runs()]))
        statuses = [self.history.status(run) for run in runs]
        choice, report = self.history.latest()
        # A run can be given another list than the usual one.
        lists = [
            *(status.get("task_list") for status in statuses),
            *(each.record.source for each in reversed(list(report.iterations))),
        ]
        return self._render(
            "overview",
            tab="Overview",
            source=self.url("/", run=watched),
            choice=choice,
            report=report,
            statuses=statuses,
            newer=self._newer_than(watched, shown=runs),
            tasks=self.history.tasks(next(filter(None, lists), None)),
            last_attempts={each.record.task: each.address for each in report.iterations},
            cost_chart=charts.cost_chart(report),
        )

    def idle(self) -> str:
        status = read_status(self._repo.git_dir, self._common_dir)
        return self._render("idle", tab="Live", status=status)

    def live(self, run: str) -> str:
        status = self.history.status(folders.require_run(self._common_dir, run))
        stored = stored_in(self._common_dir, run)
        latest = stored[-1] if stored else None
        report = None if status["alive"] else self.history.report(Selection(run=run))
        return self._render(
            "live",
            tab="Live",
            status=status,
            report=report,
            newer=self._newer_than(run, shown=[run]),
            iterations=self._iterations(status),
            transcribed={each.iteration for each in stored},
            latest=latest,
            rows=rows.latest_rows(latest) if latest else [],
        )

    def runs(self, everything: bool) -> str:
        selection = Selection(everything=True) if everything else Selection(last=LISTED_RUNS)
        report = self.history.kept(
            ("runs", everything), lambda _: with_titles(self.history.report(selection))
        )
        starting = [self.history.status(run.id) for run in report.starting[::-1]]
        return self._render("runs", tab="Runs", report=report, starting=starting)

    def report(self, since: str | None = None, everything: bool = False) -> str:
        """Render the report of a window: by default, that of the first page."""

        def render(_: Repo) -> str:
            if not (since or everything):
                return self._report(self.history.latest())
            selection = Selection.from_flags(since=since, everything=everything)
            return self._report(Window(since or "all", self.history.report(selection)))

        return self.history.kept(("report", since, everything), render)

    def run(self, run: str) -> str:
        def render(_: Repo) -> str:
            report = self.history.report(Selection(run=run))
            return self._report(Window("run", report), run=run, ran_here=self._ran_here(run))

        return self.history.kept(("run page", run), render)

    def iteration(self, run: str, number: int) -> str:
        """Render one iteration: from its record, or from the run's events until it has one."""
        address = f"{run}/{number}"
        iterations = self._local_iterations(run)
        stored = next(
            (each for each in stored_in(self._common_dir, run) if each.iteration == number), None
        )
        values = {
            "tab": None,
            "run": run,
            "number": number,
            "ran_here": self._ran_here(run),
            "facts": iterations.get(number, {}),
            "numbers": {*iterations, *self._recorded_iterations(run)},
            "has_transcript": stored is not None,
            "checks": _checks_in(stored, os.path.getsize(stored.path)) if stored else [],
        }

        def read(repo: Repo) -> Report | None:
            try:
                return look_up(repo, address).report
            except GitauditError:
                if number in iterations or stored:
                    return None
                raise

        report = self.history.kept(("iteration", address, number in iterations), read)
        if report is None or not report.all_runs:
            latest = rows.latest_rows(stored) if stored else []
            return self._render("iteration", report=None, rows=latest, **values)
        return self.history.kept(
            ("iteration page", address, len(iterations)),
            lambda _: self._with_report("iteration", self._with_later(report, run), **values),
        )

    def transcript(
        self, run: str, iteration: int, first: int = 1, query: rows.Query | None = None
    ) -> str:
        [stored] = stored_at(self._common_dir, Address(run, iteration))
        query = query or rows.Query()
        return self._render(
            "transcript",
            tab=None,
            facts=self._local_iterations(run).get(iteration, {}),
            stored=stored,
            query=query,
            page=_row_page(stored, query, max(first, 1), os.path.getsize(stored.path)),
            filters=rows.FILTERS,
            page_of=rows.page_of,
            page_size=rows.ROWS_PER_PAGE,
            max_length=MAX_ROW_LENGTH,
        )

    def screenshot(self, run: str, iteration: int, number: int) -> str:
        """Return the path of an iteration's screenshot. They are numbered from 0."""
        run = folders.require_run(self._common_dir, run)
        folder = folders.iteration_folder(self._common_dir, run, iteration)
        images = folders.images_in(os.path.join(folder, folders.SCREENSHOTS))
        if number >= len(images):
            raise GitauditError(f"{run}/{iteration} has no such screenshot", "It may be pruned.")
        return images[number]

    def problem(self, heading: str, message: str, hint: str = "") -> str:
        return self._render("problem", tab=None, heading=heading, message=message, hint=hint)

    def _with_later(self, report: Report, run: str) -> Report:
        """Return an iteration's report with the doubts about its whole run's record."""
        of_run = self.history.report(Selection(run=run)).findings
        later = (
            item
            for item in of_run
            if item.kind.is_integrity and (item.run, item.task) == (run, None)
        )
        findings = {(item.commit, item.message): item for item in (*report.findings, *later)}
        return report._replace(findings=list(findings.values()))

    def _recorded_iterations(self, run: str) -> set[int]:
        runs = self.history.report(Selection(run=run)).all_runs
        return {each.record.iteration for part in runs for each in part.iterations}

    def _ran_here(self, run: str) -> bool:
        return run in folders.list_runs(self._common_dir) and has_events(self._common_dir, run)

    def _newer_than(self, run: str | None, shown: Collection[str]) -> str | None:
        newest = max(filter(None, [self.current_run(), *self.history.live_runs()]), default=None)
        return newest if run and newest and newest > run and newest not in shown else None

    def _local_iterations(self, run: str) -> dict[int, RunEvent]:
        return self._iterations(run_status(self._common_dir, run)) if self._ran_here(run) else {}

    def _iterations(self, status: Status) -> dict[int, RunEvent]:
        version = (status.get("iteration"), status["iterations"], status["alive"])
        return _iteration_facts(folders.run_folder(self._common_dir, status["run"]), version)

    def _report(self, window: Window, run: str | None = None, ran_here: bool = False) -> str:
        values = {"choice": window.choice, "run": run, "ran_here": ran_here}
        return self._with_report("report", window.report, tab="Report", **values)

    def _with_report(self, page: str, report: Report, **values: object) -> str:
        return render_report(
            report, None, self.url, f"dashboard/{page}.html", self._shared | values
        )

    def _render(self, page: str, /, **values: object) -> str:
        return environment().get_template(f"dashboard/{page}.html").render(self._shared, **values)


def _steady_facts(status: Status) -> dict[str, str]:
    """Return a run's facts. A live one always has the same lines, so that nothing below moves."""
    facts = status_text.status_facts(status)
    if not status["alive"]:
        return facts
    if stalled := facts.pop("Stalled", None):
        facts["Step"] = ": ".join(filter(None, (facts.get("Step"), stalled)))
    return dict.fromkeys(_ALWAYS_SHOWN, UNKNOWN) | facts


# An open page is asked for each second. These are read again only when `_version` changes.


@lru_cache(maxsize=4)
def _iteration_facts(run_folder: str, _version: object) -> dict[int, RunEvent]:
    return iteration_facts(run_folder)


@lru_cache(maxsize=4)
def _row_page(
    stored: StoredTranscript, query: rows.Query, first: int, _version: object
) -> rows.RowPage:
    return rows.row_page(stored, query, first)


@lru_cache(maxsize=4)
def _checks_in(stored: StoredTranscript, _version: object) -> list[CheckOutput]:
    return check_outputs(stored.candidates(Pattern(checks.TOOL)))


@lru_cache(maxsize=16)
def _failing_part(output: str) -> list[tuple[str, bool]]:
    """Return the lines that best say what failed, each with whether it names a cause."""
    lines = failure_excerpt(output, FAILING_LINES)
    causes = cause_lines(lines)
    return [(line, number in causes) for number, line in enumerate(lines)]
