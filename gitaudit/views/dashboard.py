"""The read-only web dashboard of `gitaudit serve`: its pages, its routes and its access check."""

import gc
import hashlib
import os
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from itertools import islice
from urllib.parse import quote, urlencode

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from gitaudit.git.repo import Repo
from gitaudit.history.address import find_run
from gitaudit.history.selection import Selection
from gitaudit.report.build import read_report
from gitaudit.report.model import Report
from gitaudit.runs import folders
from gitaudit.runs.events import iteration_facts
from gitaudit.runs.progress import RunEvent
from gitaudit.runs.status import Status, read_status, run_status
from gitaudit.transcripts.format import parse_rows, seek_row
from gitaudit.transcripts.stored import Address, StoredTranscript, stored_at, stored_in
from gitaudit.util.errors import GitauditError
from gitaudit.util.shipped import shipped
from gitaudit.views.report.html import environment, render_report
from gitaudit.views.run import status as status_text
from gitaudit.views.run.event_lines import clock

LISTED_RUNS = 50
LATEST_ROWS = 12
ROWS_PER_PAGE = 200
MAX_ROW_LENGTH = 20_000


class Pages:
    """Renders the pages from git and the run's files, with the report's templates."""

    def __init__(self, repo: Repo, token: str) -> None:
        self._repo = repo
        self._token = token
        self._shared = {"url": self.url, "project": os.path.basename(repo.folder), "clock": clock}

    def url(self, path: str, **query: str) -> str:
        return f"{quote(path)}?{urlencode({**query, 'token': self._token})}"

    def history_version(self) -> str:
        """Return a tag that changes when a ref moves, and each minute as the window moves."""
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
            status_text=status_text,
            iterations=self._iterations(status),
            transcribed={each.iteration for each in stored},
            latest=latest,
            rows=list(latest.rows(_last_row(latest) - LATEST_ROWS + 1)) if latest else [],
        )

    def runs(self, everything: bool) -> str:
        selection = Selection(everything=True) if everything else Selection(last=LISTED_RUNS)
        return self._render("runs", tab="Runs", report=self._read(selection))

    def report(self, selection: Selection) -> str:
        """Render the report, by default of the newest run."""
        return render_report(
            self._read(selection if selection.has_scope else Selection(last=1)),
            by=None,
            link=lambda address: self.url(f"/transcripts/{address}"),
            template="dashboard/report.html",
            tab="Report",
            **self._shared,
        )

    def transcript(self, run: str, iteration: int, first: int = 1) -> str:
        with self._own_repo() as repo:
            run = find_run([repo], run)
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

    def _iterations(self, status: Status) -> dict[int, RunEvent]:
        version = (status.get("iteration"), status["iterations"], status["alive"])
        return _cached_iteration_facts(
            folders.run_folder(self._repo.common_dir, status["run"]), version
        )

    def _read(self, selection: Selection) -> Report:
        with self._own_repo() as repo:
            return read_report([repo], selection)

    def _own_repo(self) -> closing[Repo]:
        """Open a Repo for one request: they run in threads, which must not share a `cat-file`."""
        return closing(Repo.open(self._repo.folder))

    def _render(self, page: str, **values: object) -> str:
        return environment().get_template(f"dashboard/{page}.html").render(self._shared, **values)


@lru_cache(maxsize=1)
def _cached_iteration_facts(run_folder: str, _version: object) -> dict[int, RunEvent]:
    """Return each iteration's facts from the run's events, cached until `_version` changes.

    That happens when an iteration begins or ends, or the loop dies.
    """
    return iteration_facts(run_folder)


def _last_row(stored: StoredTranscript) -> int:
    with open(stored.path, "rb") as file:
        seek_row(file, sys.maxsize)
        return max((row.number for row in parse_rows(file.read(), stored.name)), default=0)


_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def dashboard(repo: Repo, token: str) -> Starlette:
    """Return the web application, which answers only requests that carry `token`."""
    pages = Pages(repo, token)

    async def check_token(request: Request, call_next: RequestResponseEndpoint) -> Response:
        # The token is in each URL. A browser would send a cookie to every port on loopback.
        if secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
            response = await call_next(request)
        else:
            response = PlainTextResponse("Open the address that `gitaudit serve` printed.", 403)
        response.headers.update(_HEADERS)
        return response

    def from_git(request: Request, render: Callable[[], str]) -> Response:
        """Render a page that is slow to make, or answer 304 if git has not changed."""
        version = f'"{pages.history_version()}"'
        if request.headers.get("If-None-Match") == version:
            return Response(status_code=304)
        page = render()
        gc.collect()  # a Repo's `git cat-file` ends only when the Repo is collected
        return HTMLResponse(page, headers={"ETag": version})

    def live(_: Request) -> Response:
        return HTMLResponse(pages.live())

    def runs(request: Request) -> Response:
        return from_git(request, lambda: pages.runs(everything="all" in request.query_params))

    def report(request: Request) -> Response:
        since = request.query_params.get("since")
        run = request.query_params.get("run")
        return from_git(request, lambda: pages.report(Selection.from_flags(since=since, run=run)))

    def transcript(request: Request) -> Response:
        return HTMLResponse(pages.transcript(**request.path_params))

    def script(_: Request) -> Response:
        return FileResponse(shipped("templates/html/dashboard/refresh.js"))

    def problem(_: Request, error: Exception) -> Response:
        return HTMLResponse(pages.problem(error), 404)

    return Starlette(
        routes=[
            Route("/", live),
            Route("/runs", runs),
            Route("/report", report),
            Route("/transcripts/{run}/{iteration:int}", transcript),
            Route("/transcripts/{run}/{iteration:int}/{first:int}", transcript),
            Route("/refresh.js", script),
        ],
        middleware=[
            # Another site can point its own name at 127.0.0.1, but cannot choose the Host header.
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(BaseHTTPMiddleware, dispatch=check_token),
        ],
        exception_handlers={GitauditError: problem, OSError: problem},
    )
