"""Makes a record small enough that a report can hold a hundred thousand."""

from array import array
from collections.abc import Iterator, Mapping
from functools import lru_cache

from gitaudit.record import Record


def compact(record: Record, has_transcript: bool) -> Record:
    """A transcript's digest is of use only in the clone that has the transcript."""
    return record._replace(
        steps=record.steps and _Steps(record.steps),
        transcript=record.transcript if has_transcript else None,
    )


class _Steps(Mapping[str, float]):
    """Seconds by step, with no object for each number."""

    __slots__ = ("_names", "_seconds")

    def __init__(self, steps: Mapping[str, float]) -> None:
        self._names = _shared(tuple(steps))
        self._seconds = array("d", steps.values()).tobytes()

    def __getitem__(self, step: str) -> float:
        if step not in self._names:
            raise KeyError(step)
        return memoryview(self._seconds).cast("d")[self._names.index(step)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@lru_cache(4096)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    return names
