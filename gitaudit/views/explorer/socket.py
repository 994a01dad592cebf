"""The channel to an open explorer: a Unix socket that only its owner can reach.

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
    """This process's socket, which is removed on the way out."""
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.chmod(0o700)
    path = folder / f"{os.getpid()}.sock"
    # It gets its name only once it listens, so that no one sweeps it away as a dead one.
    unready = path.with_suffix(".new")
    unready.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as server:
        with _short(unready) as name:
            server.bind(name)
        server.listen()
        unready.chmod(0o600)
        unready.rename(path)
        try:
            yield server
        finally:
            path.unlink(missing_ok=True)


def open_explorers() -> list[dict[str, Any]]:
    """What each open explorer shows; the one that was used last comes first."""
    places = []
    for path in _folder().glob("[0-9]*.sock"):
        with suppress(ExplorerGone):
            places.append(ask(int(path.stem), {"do": "get"}, GET_TIMEOUT))
    return sorted(places, key=lambda place: place["idle_seconds"])


def choose_explorer(explorer_id: int | None, common_dir: str | None) -> dict[str, Any]:
    """What the named explorer shows, else the last used of this repository, else of any."""
    if explorer_id is not None:
        return ask(explorer_id, {"do": "get"}, GET_TIMEOUT)
    places = open_explorers()
    for place in places:
        if common_dir is None or common_dir in place["git_dirs"]:
            return place
    if places:
        raise GitauditError(
            "no explorer is open on this repository",
            "`gitaudit viewer list` shows the others; choose one with --id.",
        )
    raise GitauditError(
        "no explorer is open, or it is suspended", "Run `gitaudit explore` in another terminal."
    )


def ask(explorer_id: int, request: dict[str, str], timeout: float) -> dict[str, Any]:
    path = _folder() / f"{explorer_id}.sock"
    line = b""
    with socket.socket(socket.AF_UNIX) as client, _short(path) as name:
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
def _short(path: Path) -> Iterator[str]:
    """A name for `path` that fits in a socket address."""
    if len(bytes(path)) <= MAX_SOCKET_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix="gitaudit-", dir="/tmp") as folder:
        link = Path(folder, "viewers")
        link.symlink_to(path.parent)
        yield str(link / path.name)
