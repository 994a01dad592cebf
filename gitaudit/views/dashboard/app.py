"""The dashboard's routes, its access check and its security policy."""

import base64
import hashlib
import secrets
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from gitaudit.git.repo import GitError, Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.shipped import shipped
from gitaudit.views.dashboard.pages import Pages
from gitaudit.views.dashboard.rows import Query
from gitaudit.views.report.html import environment

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_SCRIPTS = {"/refresh.js": "refresh.js", "/idiomorph.js": "idiomorph/idiomorph.min.js"}


def dashboard(repo: Repo, token: str) -> Starlette:
    """Return the web application, which answers only requests that carry `token`."""
    pages = Pages(repo, token)
    headers = _headers()

    async def check_access(request: Request, call_next: RequestResponseEndpoint) -> Response:
        given = request.query_params.get("token", "")
        # Another site can point its own name at 127.0.0.1, but cannot choose the Host header.
        if request.headers.get("Host", "").partition(":")[0] not in _LOOPBACK_NAMES:
            response = _refusal("The dashboard answers only at 127.0.0.1 and localhost.", 400)
        elif not secrets.compare_digest(given.encode(), token.encode()):
            response = _refusal("This address lacks the token, which is new at each start.", 403)
        else:
            response = await call_next(request)
        response.headers.update(headers)
        return response

    def problem(_: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status = HTTPStatus(error.status_code)
            message = "The dashboard " + ("has no such page." if status == 404 else "only reads.")
            page = pages.problem(status.phrase.capitalize(), message)
        elif isinstance(error, GitauditError):
            status = HTTPStatus(500 if isinstance(error, GitError) else 404)
            page = pages.problem("This cannot be shown", error.message, error.hint)
        elif isinstance(error, OSError):
            status = HTTPStatus.NOT_FOUND
            page = pages.problem("A file cannot be read", str(error), "It may have been pruned.")
        else:
            status = HTTPStatus.INTERNAL_SERVER_ERROR
            hint = "The terminal that runs `gitaudit serve` has the details."
            page = pages.problem("Something went wrong", "This is a bug in gitaudit.", hint)
        return HTMLResponse(page, status, headers)

    return Starlette(
        routes=_routes(pages),
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=check_access)],
        exception_handlers=dict.fromkeys((HTTPException, GitauditError, OSError, 500), problem),
    )


def _routes(pages: Pages) -> list[Route]:
    url = pages.url

    def overview(request: Request) -> Response:
        return _page(request, pages.overview(request.query_params.get("run")))

    def current(request: Request) -> Response:
        if run := pages.current_run():
            return RedirectResponse(url(f"/live/{run}"))
        return _page(request, pages.idle())

    def live(request: Request) -> Response:
        name = request.path_params["run"]
        if (run := pages.run_named(name)) != name:
            return RedirectResponse(url(f"/live/{run}"))
        return _page(request, pages.live(run))

    def runs(request: Request) -> Response:
        return _page(request, pages.runs(everything="all" in request.query_params))

    def report(request: Request) -> Response:
        query = request.query_params
        if run := query.get("run"):
            return RedirectResponse(url.record(pages.run_named(run)))
        return _page(request, pages.report(query.get("since"), everything="all" in query))

    def run(request: Request) -> Response:
        name = request.path_params["run"]
        if (run := pages.run_named(name)) != name:  # `latest` must not move on under the reader
            return RedirectResponse(url.record(run))
        return _page(request, pages.run(run))

    def iteration(request: Request) -> Response:
        name = request.path_params["run"]
        number = request.path_params["iteration"]
        if (run := pages.run_named(name)) != name:
            return RedirectResponse(url.record(f"{run}/{number}"))
        return _page(request, pages.iteration(run, number))

    def transcript(request: Request) -> Response:
        place, given = request.path_params, request.query_params
        run = pages.run_named(place["run"])
        query = Query(given.get("q", "").strip(), given.get("kind", ""))
        return _page(
            request, pages.transcript(run, place["iteration"], place.get("first", 1), query)
        )

    def screenshot(request: Request) -> Response:
        return FileResponse(pages.screenshot(**request.path_params))

    def script(request: Request) -> Response:
        return FileResponse(shipped(f"templates/html/dashboard/{_SCRIPTS[request.url.path]}"))

    return [
        Route("/", overview),
        Route("/live", current),
        Route("/live/{run}", live),
        Route("/runs", runs),
        Route("/runs/{run}", run),
        Route("/runs/{run}/{iteration:int}", iteration),
        Route("/report", report),
        Route("/transcripts/{run}/{iteration:int}", transcript),
        Route("/transcripts/{run}/{iteration:int}/{first:int}", transcript),
        Route("/screenshots/{run}/{iteration:int}/{number:int}", screenshot),
        *(Route(path, script) for path in _SCRIPTS),
    ]


def _page(request: Request, page: str) -> Response:
    """Return a page, or 304 if the browser has this very one."""
    body = page.encode(errors="replace")
    version = f'"{hashlib.sha256(body).hexdigest()}"'
    if request.headers.get("If-None-Match") == version:
        return Response(status_code=304)
    return HTMLResponse(body, headers={"ETag": version})


def _refusal(message: str, status: int) -> Response:
    """Return an error page that holds nothing of the project, and no link with the token."""
    page = environment().get_template("dashboard/refused.html").render(message=message)
    return HTMLResponse(page, status)


def _headers() -> dict[str, str]:
    styles = environment().get_template("dashboard/style.css").render()
    digest = base64.b64encode(hashlib.sha256(styles.encode()).digest()).decode()
    policy = (
        "default-src 'none'",
        "script-src 'self'",
        "connect-src 'self'",
        f"style-src 'sha256-{digest}'",
        "style-src-attr 'unsafe-inline'",  # the charts' widths
        "img-src 'self' data:",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    )
    return {
        "Content-Security-Policy": "; ".join(policy),
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
