"""What the user tells the next iteration, through `gitaudit steer` or a STEERING.md."""

import os
import time
from contextlib import suppress
from pathlib import Path

from gitaudit.errors import GitauditError, LimitError
from gitaudit.git.repo import Repo
from gitaudit.live.store import create_private_folder, private_folder
from gitaudit.loop.state import FOLDER, State, write_whole

STEERING_FILE = "STEERING.md"
MAX_BYTES = 100_000
_QUEUE = "steering"


def leave_message(common_dir: str, git_dir: str | None, text: str) -> None:
    """Queue text for the loop in one work tree or, with None, for whichever runs next."""
    data = text.strip().encode(errors="replace")
    if not data:
        raise GitauditError("there is nothing to say", 'Try `gitaudit steer "Use Postgres"`.')
    if len(data) > MAX_BYTES:
        raise LimitError(
            f"steering is limited to {MAX_BYTES:,} bytes", "Commit a file, and name it instead."
        )
    parent = Path(git_dir, FOLDER) if git_dir else Path(create_private_folder(common_dir))
    _queue(parent / _QUEUE, data)


class Steering:
    """A message waits on disk until an iteration that was given it is on the record."""

    def __init__(self, repo: Repo, state: State) -> None:
        self._repo, self._state = repo, state
        self._folder = state.folder / _QUEUE
        self._for_any_loop = Path(private_folder(repo.common_dir), _QUEUE)

    def collect_file(self, head: str) -> None:
        """Queue what is new in STEERING.md, and leave that file as `head` has it."""
        path = Path(self._repo.root, STEERING_FILE)
        if path.is_symlink() or not path.is_file():
            return
        with path.open("rb") as file:
            written = _text(file.read(MAX_BYTES))
        committed = self._repo.objects.blob(f"{head}:{STEERING_FILE}")
        said = self._state.read("steered") or ""
        if new := written.removeprefix(said).strip():
            _queue(self._folder, f"From {STEERING_FILE}:\n{new}".encode())
        if committed is None:
            path.unlink()
        elif written != _text(committed):
            path.write_bytes(committed)
        self._state.write("steered", _text(committed or b""))

    def waiting(self) -> list[str]:
        """The names of the messages for this loop, oldest first."""
        for name in _names(self._for_any_loop):
            self._folder.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # another loop took it
                os.rename(self._for_any_loop / name, self._folder / name)
        return _names(self._folder)

    def text(self, names: list[str]) -> str:
        paths = (self._folder / name for name in names)
        return "\n\n".join(_text(path.read_bytes()) for path in paths if path.exists())

    def discard(self, names: list[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


def _queue(folder: Path, data: bytes) -> None:
    folder.mkdir(0o700, exist_ok=True)
    write_whole(folder / f"{time.time_ns()}-{os.getpid()}.md", data)


def _names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("[0-9]*.md"))


def _text(data: bytes) -> str:
    return "\n".join(data.decode("utf-8-sig", "replace").splitlines()).strip()
