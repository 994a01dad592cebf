"""The state that a loop keeps on disk for one work tree, so that the next run can recover."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gitaudit.util.errors import GitauditError
from gitaudit.util.files import write_atomic

FOLDER = "gitaudit-loop"

# The files, each NAME.json. A later version must be able to read what a crash left in them.
RUN = "run"
"""The id and start time of the run that owns the work tree, until it ends cleanly."""
JOURNAL = "intent"
"""The iteration under way: the fields of a Journal."""
ADVANCE = "advance"
"""A move of the branch that the files may not have followed yet."""
BACKUP = "backup"
"""Which of the user's files are saved, and where, until the run ends."""
MARKS = "marks"
"""The marks that the private index lacks. It is written whenever that index is loaded."""
CLAIMANT = "claimant"
"""The id of the last run that claimed tasks on a shared branch."""
SET_UP = "set-up"
"""A digest of `setup` and the files that it reads, as they were when it last succeeded."""
STEERED = "steered"
"""The committed text of STEERING.md that has already been queued."""


class StateStore:
    """Small JSON files in `GIT_DIR/gitaudit-loop/`, each written atomically."""

    def __init__(self, git_dir: str) -> None:
        self.folder = Path(git_dir, FOLDER)
        self.folder.mkdir(0o700, exist_ok=True)
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir(exist_ok=True)

    def clear_temporary(self) -> None:
        shutil.rmtree(self.temporary, ignore_errors=True)
        self.temporary.mkdir(exist_ok=True)

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def read(self, name: str) -> Any:
        """Return the value in NAME.json, or None if there is no such file."""
        path = self.path(name)
        try:
            return json.loads(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise GitauditError(
                f"{path} is damaged, so the last run cannot be recovered",
                "Commit or stash what `git status` shows, then remove that file.",
            ) from None

    def write(self, name: str, value: object) -> None:
        write_atomic(self.path(name), json.dumps(value).encode())

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    @contextmanager
    def until_done(self, name: str, value: object) -> Iterator[None]:
        """Write a file, and remove it after the block. After an error or a crash it stays."""
        self.write(name, value)
        yield
        self.remove(name)
