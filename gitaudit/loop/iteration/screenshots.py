"""Finds the screenshots that iterations have saved in this clone."""

import heapq
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.loop.context import Context
from gitaudit.runs.folders import SCREENSHOTS, images_in, iteration_folder

_MAX_FOLDERS = 3
_OTHER_ATTEMPTS_SEARCHED = 50


class Screenshots(NamedTuple):
    task: str
    folder: str
    names: list[str]


def screenshots_in(folder: str) -> list[str]:
    return [os.path.relpath(path, folder) for path in images_in(folder)]


def earlier_screenshots(context: Context, task_id: str) -> list[Screenshots]:
    """Return those of the task's newest attempts, then those of the newest other tasks."""
    attempts = context.backlog.attempts
    others = (record for task in attempts if task != task_id for record in attempts[task])
    records = [
        *attempts.get(task_id, ()),
        *heapq.nlargest(_OTHER_ATTEMPTS_SEARCHED, others, key=lambda record: record.started),
    ]
    found = []
    for record in records:
        parent = iteration_folder(context.repo.common_dir, record.run, record.iteration)
        folder = os.path.join(parent, SCREENSHOTS)
        # A folder that an agent swapped for a link has none, so the next is not let in there.
        if names := screenshots_in(folder):
            found.append(Screenshots(record.task, folder, names))
    return found[:_MAX_FOLDERS]


@contextmanager
def copies_of(earlier: Sequence[Screenshots]) -> Iterator[dict[str, Path]]:
    """Yield a temporary copy of each folder, outside the repository, by the folder's own path."""
    if not earlier:
        yield {}
        return
    with tempfile.TemporaryDirectory(prefix="gitaudit-", ignore_cleanup_errors=True) as temporary:
        copies = {each.folder: Path(temporary, str(n)).resolve() for n, each in enumerate(earlier)}
        for folder, copy in copies.items():
            # An agent filled the folder: a link is not followed, and what cannot be read is left.
            with suppress(OSError):
                shutil.copytree(folder, copy, symlinks=True)
            copy.mkdir(exist_ok=True)
        yield copies
