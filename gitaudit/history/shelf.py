"""Holds the iterations of a long history while the gate needs the memory."""

import gc
import zlib
from array import array
from collections.abc import Iterator, Mapping
from functools import lru_cache
from sys import intern
from typing import TypeVar

from gitaudit.history.model import Iteration
from gitaudit.record import Record

RUNS_KEPT_OPEN = 50

Shared = TypeVar("Shared")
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
                self._packed[oldest] = zlib.compress(pickle.dumps(self._open.pop(oldest)), 1)
            self._open[run] = self._unpack(run) if run in self._packed else {}
        return self._open[run]

    def take_all(self) -> Iterator[tuple[str, Numbered]]:
        if self._packed:
            gc.collect()  # the gate's graph hangs on reference cycles, and its room is needed now
        while self._open:
            yield self._open.popitem()
        for run in list(self._packed):
            yield run, self._unpack(run)

    def _unpack(self, run: str) -> Numbered:
        import pickle

        numbered: Numbered = pickle.loads(zlib.decompress(self._packed.pop(run)))
        # Unpacking makes new copies of what the runs had shared.
        return {
            number: each._replace(record=compact(each.record)) for number, each in numbered.items()
        }


def compact(record: Record) -> Record:
    """Thousands of records share a few names."""
    return record._replace(
        run=intern(record.run),
        status=intern(record.status),
        agent=intern(record.agent),
        model=record.model and intern(record.model),
        source=record.source and intern(record.source),
        steps=record.steps and _Steps(record.steps),
        checks=_shared(record.checks),
    )


@lru_cache(4096)
def _shared(value: Shared) -> Shared:
    return value


class _Steps(Mapping[str, float]):
    """Seconds by step, with no object for each number."""

    __slots__ = ("_names", "_seconds")

    def __init__(self, steps: Mapping[str, float]) -> None:
        self._names: tuple[str, ...] = _shared(tuple(map(intern, steps)))
        self._seconds = array("d", steps.values()).tobytes()

    def __getitem__(self, step: str) -> float:
        if step not in self._names:
            raise KeyError(step)
        return memoryview(self._seconds).cast("d")[self._names.index(step)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
