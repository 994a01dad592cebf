"""The Unix socket of an open explorer, which only its owner can reach.

A connection carries one line of JSON each way.
"""

import json
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from gitaudit.util.errors import GitauditError

MAX_SOCKET_PATH = 100  # sun_path holds 104 bytes on macOS and 108 on Linux
GET_TIMEOUT = 2.0
NAVIGATE_TIMEOUT = 60.0  # it may wait for history or a transcript to load


class ExplorerGone(GitauditError):
    """Nothing answers on an explorer's socket."""


@contextmanager
def listening() -> Iterator[socket.socket]:
    """Yield this process's listening socket, and remove it on exit."""
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.chmod(0o700)
    path = folder / f"{os.getpid()}.sock"
    # It gets its name only once it listens, so that no client deletes it as stale.
    temporary = path.with_suffix(".new")
    temporary.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as server:
        with _short_name(temporary) as name:
            server.bind(name)
        server.listen()
        temporary.chmod(0o600)
        temporary.rename(path)
        try:
            yield server
        finally:
            path.unlink(missing_ok=True)


def open_explorers() -> list[dict[str, Any]]:
    """Return what each open explorer shows, the most recently used first."""
    positions = []
    for path in _folder().glob("[0-9]*.sock"):
        with suppress(ExplorerGone):
            positions.append(ask(int(path.stem), {"do": "get"}, GET_TIMEOUT))
    return sorted(positions, key=lambda position: position["idle_seconds"])


def choose_explorer(explorer_id: int | None, common_dir: str | None) -> dict[str, Any]:
    """Return what one explorer shows: the named one, else the most recently used.

    With `common_dir`, only explorers that are open on that repository, or on a file, count.
    """
    if explorer_id is not None:
        return ask(explorer_id, {"do": "get"}, GET_TIMEOUT)
    positions = open_explorers()
    for position in positions:
        if common_dir is None or common_dir in position["git_dirs"] or not position["git_dirs"]:
            return position
    if positions:
        raise GitauditError(
            "no explorer is open on this repository",
            "`gitaudit viewer list` shows the others; choose one with --id.",
        )
    raise GitauditError(
        "no explorer is open, or it is suspended", "Run `gitaudit explore` in another terminal."
    )


def ask(explorer_id: int, request: dict[str, str], timeout: float) -> dict[str, Any]:
    """Send one request to an explorer and return its answer."""
    path = _folder() / f"{explorer_id}.sock"
    line = b""
    with socket.socket(socket.AF_UNIX) as client, _short_name(path) as name:
        client.settimeout(timeout)
        try:
            client.connect(name)
            client.sendall(json.dumps(request).encode() + b"\n")
            with client.makefile("rb") as answers:
                line = answers.readline()
        except ConnectionRefusedError:  # it was killed, and left its socket behind
            path.unlink(missing_ok=True)
        except (FileNotFoundError, ConnectionError, BlockingIOError, TimeoutError):
            pass
    if not line.endswith(b"\n"):
        raise ExplorerGone(
            f"explorer {explorer_id} does not answer", "`gitaudit viewer list` shows the open ones."
        )
    answer: dict[str, Any] = json.loads(line)
    if "error" in answer:
        raise GitauditError(answer["error"], answer["hint"])
    return answer


def _folder() -> Path:
    return user_state_path("gitaudit") / "viewers"


@contextmanager
def _short_name(path: Path) -> Iterator[str]:
    """Yield a name for `path` that fits in a socket address."""
    if len(bytes(path)) <= MAX_SOCKET_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix="gitaudit-", dir="/tmp") as folder:
        link = Path(folder, "viewers")
        link.symlink_to(path.parent)
        yield str(link / path.name)
