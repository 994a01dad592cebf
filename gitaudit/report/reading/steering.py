"""Finds the iterations whose log entry says that STEERING.md steered them."""

import re
from collections.abc import Callable

from gitaudit.report.model import Iteration, Run

_FROM_FILE = b"From STEERING.md:"
_NUMBER = re.compile(rb"\d+")


def steered_by_file(run: Run, log_at: Callable[[str], bytes]) -> list[Iteration]:
    """Return them in order. An older commit's log is read only where the log has been rotated."""
    unread = {each.record.iteration: each for each in run.iterations}
    steered = []
    while unread:
        newest = max(unread)
        log = log_at(unread[newest].commit)
        for entry in log.split(f", run {run.id}, iteration ".encode())[1:]:
            number = _NUMBER.match(entry)
            iteration = unread.pop(int(number[0]), None) if number else None
            if iteration and _FROM_FILE in entry.partition(b"\n- **Intent**")[0]:
                steered.append(iteration)
        unread.pop(newest, None)
    return sorted(steered, key=lambda each: each.record.iteration)
