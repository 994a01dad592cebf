"""The user's messages for the next iteration, from `gitaudit steer` or a STEERING.md."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.loop.workspace.store import FOLDER, STEERED, StateStore
from gitaudit.runs.folders import create_private_folder, private_folder
from gitaudit.runs.task_messages import TaskMessages
from gitaudit.sandbox.steering_file import STEERING_FILE, take_doubted
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.files import move_aside, write_atomic
from gitaudit.util.text import file_text

MAX_BYTES = 100_000
_QUEUE = "steering"


def read_message(data: bytes, name: str) -> str:
    """Decode steering text; refuse it if it is longer than MAX_BYTES."""
    if len(data) > MAX_BYTES:
        raise LimitError(
            f"{name} is over {MAX_BYTES:,} bytes", "Commit the text as a file, and name that file."
        )
    return _normalized(file_text(name, data).encode())


def leave_message(common_dir: str, git_dir: str | None, text: str) -> None:
    """Queue text for the loop in one work tree or, with None, for whichever runs next."""
    parent = Path(git_dir, FOLDER) if git_dir else Path(create_private_folder(common_dir))
    _enqueue(parent / _QUEUE, text)


class Steering:
    """A queue on disk. A message stays until an iteration that was given it is recorded."""

    def __init__(self, repo: Repo, store: StateStore) -> None:
        self.for_tasks = TaskMessages(repo.common_dir)
        self._repo = repo
        self._store = store
        self._folder = store.folder / _QUEUE
        self._for_any_loop = Path(private_folder(repo.common_dir), _QUEUE)
        self._file = Path(repo.root, STEERING_FILE)
        self._warnings: list[str] = []

    def read_file(self) -> str | None:
        """Return the text of STEERING.md, or None if there is no such file."""
        if self._file.is_symlink() or not self._file.is_file():
            return None
        with self._file.open("rb") as file:
            return read_message(file.read(MAX_BYTES + 1), STEERING_FILE)

    def collect_file(self, head: str) -> None:
        """Queue what is new in STEERING.md, then restore that file from the commit `head`."""
        for kept in take_doubted(self._repo, self._store.folder / STEERING_FILE):
            self._warnings.append(
                f"{STEERING_FILE} changed while the agent could write it, so that change was not"
                f" used. It is now at {kept}. If it is yours, pass it to `gitaudit steer`."
            )
        try:
            written = self.read_file()
        except GitauditError as error:  # no reason to end a run: the agent may have written it
            kept = move_aside(self._file, self._store.folder / STEERING_FILE)
            self._warnings.append(f"{error.message}, so it was not used. It is now at {kept}.")
            written = ""
        if written is None:
            return
        committed = self._repo.objects.blob(f"{head}:{STEERING_FILE}")
        already_queued = self._store.read(STEERED) or ""
        if new := written.removeprefix(already_queued).strip():
            _enqueue(self._folder, f"From {STEERING_FILE}:\n{new}")
        if committed is None:
            self._file.unlink(missing_ok=True)
        elif written != _normalized(committed) or not self._file.exists():
            self._file.write_bytes(committed)
        self._store.write(STEERED, _normalized(committed or b""))

    def take_warnings(self) -> list[str]:
        """Return the warnings since the last call."""
        warnings = self._warnings
        self._warnings = []
        return warnings

    def waiting(self) -> list[str]:
        """Take the messages left for any loop, and return the names of all, oldest first."""
        for name in _message_names(self._for_any_loop):
            self._folder.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # another loop took it
                os.rename(self._for_any_loop / name, self._folder / name)
        return _message_names(self._folder)

    def answered_tasks(self, task_list: str, given: Collection[str]) -> set[str]:
        """Return the tasks for which a new message waits, besides the messages in `given`."""
        return {each.task for each in self.for_tasks.new_for(task_list) if each.name not in given}

    def text(self, names: list[str], *, with_given: bool = False) -> str:
        """Return these messages as one text, oldest first.

        Those that an earlier attempt at the task has had are left out, unless asked for.
        """
        texts = {
            message.name: message.text
            for message in self.for_tasks.read()
            if message.name in names and (with_given or not message.given)
        }
        paths = (self._folder / name for name in names)
        texts |= {path.name: _normalized(path.read_bytes()) for path in paths if path.exists()}
        return "\n\n".join(texts[name] for name in sorted(texts))

    def discard(self, names: list[str], *, task_is_done: bool) -> None:
        """Note that an attempt has had these messages. Its task keeps its own until it is done."""
        for message in (each for each in self.for_tasks.read() if each.name in names):
            if task_is_done:
                self.for_tasks.remove(message)
            else:
                self.for_tasks.save(message._replace(given=True))
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


def _enqueue(folder: Path, text: str) -> None:
    folder.mkdir(0o700, exist_ok=True)
    write_atomic(folder / f"{time.time_ns()}-{os.getpid()}.md", text.encode())


def _message_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("[0-9]*.md"))


def _normalized(data: bytes) -> str:
    return "\n".join(data.decode("utf-8-sig", "replace").splitlines()).strip()
