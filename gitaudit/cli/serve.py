"""`gitaudit serve`."""

import secrets
import socket

import click

from gitaudit.cli.options import repo_argument
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import say

_LOOPBACK = "127.0.0.1"


@click.command("serve")
@repo_argument
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. Default: any free port.",
)
def command(folder: str | None, port: int) -> None:
    """Serve a read-only dashboard: what needs you, the live run, reports and transcripts.

    Transcripts can hold secrets, so it listens only on localhost and requires the token in the URL
    that it prints.

    \b
    Example:
      gitaudit serve
      gitaudit serve --port 8000
    """
    import uvicorn

    from gitaudit.views.dashboard.app import dashboard

    token = secrets.token_urlsafe(24)
    app = dashboard(Repo.open(folder), token)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise GitauditError(
            f"cannot listen on port {port}: {error.strerror}",
            "Give another --port, or leave it out for a free one.",
        ) from None
    with listener:
        say(f"Dashboard: http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}")
        say("Ctrl-C ends it, and leaves any run alone.", "dim", err=True)
        # An access log would hold the token.
        config = uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off")
        uvicorn.Server(config).run([listener])
