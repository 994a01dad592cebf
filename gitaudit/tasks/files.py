"""Where a task list is read from: the work tree, or any other set of files."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

from gitaudit.tasks.model import Task
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.litter import is_litter
from gitaudit.util.text import file_text

MAX_FILE_BYTES = 8_000_000


class Files(ABC):
    """A source of files, by path from the root. `seen` keeps the bytes of each one read."""

    def __init__(self) -> None:
        self.seen: dict[str, bytes] = {}

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def names_in(self, folder: str) -> list[str]:
        """Return the names in a folder, or none if it is not a folder."""

    def read_setting(self, path: str) -> bytes | None:
        """Read a file that another tool keeps for one checkout, and that git may ignore."""
        return self.read(path)

    def missing_spec(self, task: Task, written: str) -> None:
        raise GitauditError(
            f"{task.place}: specFilePath names {written}, which does not exist",
            "Write the path from the root of the repository.",
        )

    def text(self, path: str) -> str | None:
        data = self.read(path)
        if data is None:
            return None
        if len(data) > MAX_FILE_BYTES:
            raise LimitError(
                f"{path} is over {MAX_FILE_BYTES:,} bytes, the limit for a task file",
                "Split it, or move finished tasks elsewhere.",
            )
        self.seen[path] = data
        return file_text(path, data)


class WorkTree(Files):
    def __init__(self, root: str | os.PathLike[str]) -> None:
        super().__init__()
        self._root = Path(root).resolve()

    def relative(self, path: str | os.PathLike[str]) -> str:
        """Return the path from the root.

        A task's text goes to the agent, so no link or `..` may lead out of the work tree.
        """
        real = Path(os.path.realpath(self._root / path))
        if not real.is_relative_to(self._root) or ".git" in real.relative_to(self._root).parts:
            raise GitauditError(
                f"{os.fspath(path)} is outside the work tree",
                "Keep tasks in the repository: each tick is committed with the task's code.",
            )
        return real.relative_to(self._root).as_posix()

    def read(self, path: str) -> bytes | None:
        file = self._root / self.relative(path)
        if not file.is_file():
            return None
        with file.open("rb") as stream:
            return stream.read(MAX_FILE_BYTES + 1)

    def names_in(self, folder: str) -> list[str]:
        path = self._root / folder
        names = os.listdir(path) if path.is_dir() else []
        return sorted(name for name in names if not is_litter(name))
