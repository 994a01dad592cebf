"""The dashboard's routes, and the checks that every request passes first."""

import gc
import secrets
from collections.abc import Callable

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.util.errors import GitauditError
from gitaudit.util.shipped import shipped
from gitaudit.views.web.pages import Pages

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def dashboard(repo: Repo, token: str) -> Starlette:
    pages = Pages(repo, token)

    async def admit(request: Request, onward: RequestResponseEndpoint) -> Response:
        # In each address and not a cookie, which a browser would send to every port on loopback.
        if secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
            response = await onward(request)
        else:
            response = PlainTextResponse("Open the address that `gitaudit serve` printed.", 403)
        response.headers.update(_HEADERS)
        return response

    def from_git(request: Request, render: Callable[[], str]) -> Response:
        """These are dear to make, so a page that asks again hears only whether git has changed."""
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
        since, run = map(request.query_params.get, ("since", "run"))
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
            Middleware(BaseHTTPMiddleware, dispatch=admit),
        ],
        exception_handlers={GitauditError: problem, OSError: problem},
    )
