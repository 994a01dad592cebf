"""Holds the iterations of a long history while the gate needs the memory."""

from collections.abc import Iterator
from functools import lru_cache
from sys import intern

from gitaudit.history.model import Iteration
from gitaudit.record import Checks, Record

RUNS_KEPT_OPEN = 50

Numbered = dict[int, Iteration]


class Shelf:
    """Packs away the runs that were opened longest ago."""

    def __init__(self) -> None:
        self._open: dict[str, Numbered] = {}
        self._packed: dict[str, bytes] = {}

    def run(self, run: str) -> Numbered:
        if run not in self._open:
            if len(self._open) >= RUNS_KEPT_OPEN:
                import pickle

                oldest = next(iter(self._open))
                self._packed[oldest] = pickle.dumps(self._open.pop(oldest))
            self._open[run] = self._unpack(run) if run in self._packed else {}
        return self._open[run]

    def take_all(self) -> Iterator[tuple[str, Numbered]]:
        while self._open:
            yield self._open.popitem()
        for run in list(self._packed):
            yield run, self._unpack(run)

    def _unpack(self, run: str) -> Numbered:
        import pickle

        numbered: Numbered = pickle.loads(self._packed.pop(run))
        return numbered


def compact(record: Record) -> Record:
    """Thousands of records share a few names."""
    return record._replace(
        run=intern(record.run),
        status=intern(record.status),
        agent=intern(record.agent),
        model=record.model and intern(record.model),
        source=record.source and intern(record.source),
        steps=record.steps and {intern(step): seconds for step, seconds in record.steps.items()},
        checks=_shared(record.checks),
    )


@lru_cache
def _shared(checks: Checks | None) -> Checks | None:
    return checks
