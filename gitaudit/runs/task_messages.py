"""The user's messages for one task. They wait for it, in whichever work tree it runs."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.runs.folders import create_private_folder, private_folder
from gitaudit.util.files import write_atomic

_FOLDER = "task-steering"


class TaskMessage(NamedTuple):
    name: str
    """Its file's name, which sorts by age."""
    task_list: str
    task: str
    title: str
    """The task's title then. Ids start again with each list."""
    text: str
    given: bool = False
    """Whether an attempt has had it."""


class TaskMessages:
    """A file for each message. It stays until its task is done, so that a retry has it too."""

    def __init__(self, common_dir: str) -> None:
        self._common_dir = common_dir
        self._folder = Path(private_folder(common_dir), _FOLDER)

    def leave(self, task_list: str, task: str, title: str, text: str) -> None:
        create_private_folder(self._common_dir)
        self._folder.mkdir(0o700, exist_ok=True)
        name = f"{time.time_ns()}-{os.getpid()}.json"
        self.save(TaskMessage(name, task_list, task, title, text))

    def read(self) -> list[TaskMessage]:
        """Return all of them, oldest first."""
        messages = []
        for path in sorted(self._folder.glob("[0-9]*.json")):
            with suppress(FileNotFoundError, ValueError, TypeError):  # just taken, or damaged
                messages.append(TaskMessage(**json.loads(path.read_bytes())))
        return messages

    def new_for(self, task_list: str | None) -> list[TaskMessage]:
        """Return those for the tasks of one list that no attempt has had."""
        return [each for each in self.read() if each.task_list == task_list and not each.given]

    def save(self, message: TaskMessage) -> None:
        write_atomic(self._folder / message.name, json.dumps(message._asdict()).encode())

    def remove(self, message: TaskMessage) -> None:
        (self._folder / message.name).unlink(missing_ok=True)
