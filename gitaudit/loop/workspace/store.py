"""What the loop keeps on disk for one work tree, so that the next run can take up after a crash."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gitaudit.util.errors import GitauditError
from gitaudit.util.files import write_atomic

FOLDER = "gitaudit-loop"


class StateStore:
    """Small JSON files in `GIT_DIR/gitaudit-loop/`, each replaced whole or not at all."""

    def __init__(self, git_dir: str) -> None:
        self.folder = Path(git_dir, FOLDER)
        self.folder.mkdir(0o700, exist_ok=True)
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir(exist_ok=True)

    def clear_temporary(self) -> None:
        shutil.rmtree(self.temporary, ignore_errors=True)
        self.temporary.mkdir(exist_ok=True)

    def read(self, name: str) -> Any:
        path = self.folder / f"{name}.json"
        try:
            return json.loads(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise GitauditError(
                f"{path} is damaged, so what the last run was doing is not known",
                "Commit or stash what `git status` shows, then remove that file.",
            ) from None

    def write(self, name: str, value: object) -> None:
        write_atomic(self.folder / f"{name}.json", json.dumps(value).encode())

    def remove(self, name: str) -> None:
        (self.folder / f"{name}.json").unlink(missing_ok=True)

    @contextmanager
    def until_done(self, name: str, value: object) -> Iterator[None]:
        """Hold a file for the length of the block. After an error it stays, as after a crash."""
        self.write(name, value)
        yield
        self.remove(name)
