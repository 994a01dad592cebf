"""The transcripts that runs left in this clone, and their addresses: `RUN/ITERATION/ROW`."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from gitaudit.runs import folders
from gitaudit.transcripts.format import (
    STREAM_FILE,
    TRANSCRIPT_FILE,
    Row,
    blocks_of_rows,
    parse_rows,
    seek_row,
)
from gitaudit.transcripts.pattern import Pattern
from gitaudit.util.errors import GitauditError


class Address(NamedTuple):
    run: str
    """As typed, any name for a run. Once resolved, its whole id."""
    iteration: int | None = None
    row: int | None = None

    def __str__(self) -> str:
        return "/".join(str(part) for part in self if part is not None)


def parse_address(text: str) -> Address | None:
    """Parse `RUN`, `RUN/ITERATION` or `RUN/ITERATION/ROW`. Return None for other text."""
    parts = re.fullmatch(r"(\w[\w.-]*)(?:/(\d{1,9})(?:/(\d{1,15}))?)?/?", text.strip())
    if not parts:
        return None
    run, *numbers = parts.groups()
    return Address(run.lower(), *(int(number) for number in numbers if number))


class StoredTranscript(NamedTuple):
    """One iteration's transcript."""

    folder: str
    run: str
    iteration: int

    @property
    def name(self) -> str:
        return f"{self.run}/{self.iteration}"

    @property
    def path(self) -> str:
        return os.path.join(self.folder, TRANSCRIPT_FILE)

    def open_raw(self) -> BinaryIO:
        return open(os.path.join(self.folder, STREAM_FILE), "rb")

    def rows(self, start: int = 1) -> Iterator[Row]:
        """Yield the rows from number `start` on, without reading those before it."""
        with open(self.path, "rb") as file:
            seek_row(file, start)
            for block in blocks_of_rows(file):
                yield from (row for row in parse_rows(block, self.name) if row.number >= start)

    def row(self, number: int) -> Row:
        row = next(self.rows(number), None)
        if not row or row.number != number:
            raise GitauditError(
                f"{self.name} has no row {number}",
                f"`gitaudit outline {self.name}` lists its rows.",
            )
        return row

    def candidates(self, pattern: Pattern) -> Iterator[Row]:
        """Yield a subset of the rows that includes every match."""
        with open(self.path, "rb") as file:
            for block in filter(pattern.may_be_in, blocks_of_rows(file)):
                for row in filter(pattern.may_be_in, re.split(rb"\n(?=#)", block)):
                    yield from parse_rows(row, self.name)


def stored_in(common_dir: str, run: str) -> list[StoredTranscript]:
    """Return a run's transcripts, except those that were pruned."""
    every = (
        StoredTranscript(folders.iteration_folder(common_dir, run, number), run, number)
        for number in folders.list_iterations(common_dir, run)
    )
    return [each for each in every if os.path.exists(each.path)]


def stored_at(common_dir: str, address: Address) -> list[StoredTranscript]:
    """Return the transcript of the iteration that `address` names, or all those of its run."""
    run = folders.require_run(common_dir, address.run)
    present = stored_in(common_dir, run)
    found = [each for each in present if address.iteration in (None, each.iteration)]
    if not found:
        name = Address(run, address.iteration)
        span = f"{present[0].iteration} to {present[-1].iteration}" if present else "none"
        raise GitauditError(
            f"no transcript of {name} in {folders.runs_folder(common_dir)}",
            f"Of that run's iterations it holds {span}. If it was pruned, "
            f"`gitaudit show {name}` still has its record.",
        )
    return found
