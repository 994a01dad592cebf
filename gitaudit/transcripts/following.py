"""Reads a live run's transcripts as they grow."""

import os
import time
from collections.abc import Iterator
from itertools import pairwise

from gitaudit.runs import folders
from gitaudit.runs.events import is_alive, read_progress
from gitaudit.transcripts.format import Row
from gitaudit.transcripts.stored import StoredTranscript, stored_in

_POLL_SECONDS = 0.1


def follow_run(common_dir: str, run: str) -> Iterator[StoredTranscript]:
    """Yield the run's newest transcript, then each one that begins, until the run ends."""
    folder = folders.run_folder(common_dir, run)
    seen = max((each.iteration - 1 for each in stored_in(common_dir, run)), default=0)
    while True:
        more_to_come = is_alive(folder)
        for stored in stored_in(common_dir, run):
            if stored.iteration > seen:
                seen = stored.iteration
                yield stored
        if not more_to_come:
            return
        time.sleep(_POLL_SECONDS)


def follow_rows(stored: StoredTranscript) -> Iterator[Row]:
    """Yield the rows so far, then each new one until the iteration ends."""
    wanted = 1
    size = -1
    while True:
        more_to_come = _is_under_way(stored)
        earlier_size, size = size, os.path.getsize(stored.path)
        rows = stored.rows(wanted)
        if more_to_come and size != earlier_size:  # the last row may be half written
            rows = (row for row, _ in pairwise(rows))
        for row in rows:
            wanted = row.number + 1
            yield row
        if not more_to_come:
            return
        time.sleep(_POLL_SECONDS)


def _is_under_way(stored: StoredTranscript) -> bool:
    run_folder = os.path.dirname(stored.folder)
    if not is_alive(run_folder):
        return False
    progress = read_progress(run_folder)
    return bool(progress.iteration_started) and progress.iteration == stored.iteration
