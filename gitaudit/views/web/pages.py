"""The dashboard's pages, made from the run's files and git with the report's templates."""

import hashlib
import os
import sys
import time
from functools import lru_cache
from itertools import islice
from urllib.parse import quote, urlencode

from gitaudit.git.repo import Repo
from gitaudit.history.address import find_run
from gitaudit.history.selection import Selection
from gitaudit.report.build import read_report
from gitaudit.report.model import Report
from gitaudit.runs import folders
from gitaudit.runs.events import iteration_facts
from gitaudit.runs.progress import Event
from gitaudit.runs.status import Status, read_status, run_status
from gitaudit.transcripts.format import parse_rows, seek_row
from gitaudit.transcripts.stored import Address, StoredTranscript, stored_at, stored_in
from gitaudit.views.report.html import environment, render_report
from gitaudit.views.run import status as status_words
from gitaudit.views.run.event_lines import clock

LISTED_RUNS = 50
LATEST_ROWS = 12
ROWS_PER_PAGE = 200
MAX_ROW_LENGTH = 20_000


class Pages:
    def __init__(self, repo: Repo, token: str) -> None:
        self._repo, self._token = repo, token
        self._shared = {"url": self.url, "project": os.path.basename(repo.folder), "clock": clock}

    def url(self, path: str, **query: str) -> str:
        return f"{quote(path)}?{urlencode({**query, 'token': self._token})}"

    def history_version(self) -> str:
        """Changes when a ref moves, and each minute, since a report's window moves too."""
        refs = hashlib.sha256(repr(self._repo.refs()).encode()).hexdigest()
        return f"{refs}-{time.time() // 60:.0f}"

    def live(self) -> str:
        common_dir = self._repo.common_dir
        status = read_status(self._repo.git_dir, common_dir)
        if "run" not in status:
            return self._render("idle", tab="Live", status=status)
        stored = stored_in(common_dir, status["run"])
        latest = stored[-1] if stored else None
        return self._render(
            "live",
            tab="Live",
            status=status,
            status_words=status_words,
            iterations=self._iterations(status),
            transcribed={each.iteration for each in stored},
            latest=latest,
            rows=list(latest.rows(_last_row(latest) - LATEST_ROWS + 1)) if latest else [],
        )

    def runs(self, everything: bool) -> str:
        selection = Selection(everything=True) if everything else Selection(last=LISTED_RUNS)
        return self._render("runs", tab="Runs", report=self._read(selection))

    def report(self, selection: Selection) -> str:
        """By default, of the newest run."""
        return render_report(
            self._read(selection if selection.has_scope else Selection(last=1)),
            by=None,
            link=lambda address: self.url(f"/transcripts/{address}"),
            template="dashboard/report.html",
            tab="Report",
            **self._shared,
        )

    def transcript(self, run: str, iteration: int, first: int = 1) -> str:
        run = find_run([Repo.open(self._repo.folder)], run)
        [stored] = stored_at(self._repo.common_dir, Address(run, iteration))
        status = run_status(self._repo.common_dir, stored.run)
        return self._render(
            "transcript",
            facts=self._iterations(status).get(iteration, {}),
            tab=None,
            stored=stored,
            rows=list(islice(stored.rows(first), ROWS_PER_PAGE)),
            first=first,
            last=_last_row(stored),
            page_size=ROWS_PER_PAGE,
            max_length=MAX_ROW_LENGTH,
        )

    def problem(self, error: Exception) -> str:
        return self._render("problem", tab=None, error=error)

    def _iterations(self, status: Status) -> dict[int, Event]:
        version = (status.get("iteration"), status["iterations"], status["alive"])
        return _facts(folders.run_folder(self._repo.common_dir, status["run"]), version)

    def _read(self, selection: Selection) -> Report:
        # Requests run in threads, which must not share one Repo's `git cat-file`.
        return read_report([Repo.open(self._repo.folder)], selection)

    def _render(self, page: str, **values: object) -> str:
        return environment().get_template(f"dashboard/{page}.html").render(self._shared, **values)


@lru_cache(maxsize=1)
def _facts(run_folder: str, _version: object) -> dict[int, Event]:
    """The events are read again only when an iteration begins or ends, or the loop dies."""
    return iteration_facts(run_folder)


def _last_row(stored: StoredTranscript) -> int:
    with open(stored.path, "rb") as file:
        seek_row(file, sys.maxsize)
        return max((row.number for row in parse_rows(file.read(), stored.name)), default=0)
