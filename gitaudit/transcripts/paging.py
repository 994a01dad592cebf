"""Random access to a transcript of any size, which may still be growing."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from gitaudit.transcripts.calls import with_calls
from gitaudit.transcripts.format import Row
from gitaudit.transcripts.search import BriefRow
from gitaudit.transcripts.stored import StoredTranscript

_PAGE_ROWS = 256
_CACHED_PAGES = 64


def is_branch(row: Row) -> bool:
    """Return whether the rows after this one, up to the next branch, fold away under it."""
    return row.event.kind in ("prompt", "model", "error", "summary")


class _Page(NamedTuple):
    lines: dict[int, BriefRow]
    partners: dict[int, int]
    """The number of each call's result, and of each result's call."""
    numbers: dict[int, int]
    """The row that is shown at each position."""
    positions: dict[int, int]


class PagedRows:
    """A transcript's rows, from 1 to `count`. Only the last used pages are kept in memory.

    A row's position is its number, except that a result is moved up to just below its call, if
    both are in one branch and one page.
    """

    def __init__(self, stored: StoredTranscript) -> None:
        self.stored = stored
        self.count = self._size = 0
        self._page = lru_cache(_CACHED_PAGES)(self._read_page)
        self.row = lru_cache(2)(self._read_row)

    def catch_up(self) -> bool:
        """Count the rows written since the last call. Return whether the file had changed."""
        size = os.path.getsize(self.stored.path) if os.path.exists(self.stored.path) else 0
        if size == self._size:
            return False
        known = self.count if size > self._size else 0
        # Find the last row: overshoot it in doubling strides, then bisect the last stride.
        stride = 1
        while size and not self._is_past_end(known + stride):
            known += stride
            stride *= 2
        self.count = known + bisect_left(
            range(known + 1, known + stride), True, key=self._is_past_end
        )
        self._size = size
        self._page.cache_clear()
        self.row.cache_clear()
        return True

    def line(self, number: int) -> BriefRow | None:
        """Return a row in brief, or None if a crash left it half written or it was pruned."""
        return self._page(number // _PAGE_ROWS).lines.get(number)

    def number_at(self, position: int) -> int:
        return self._page(position // _PAGE_ROWS).numbers.get(position, position)

    def position_of(self, number: int) -> int:
        return self._page(number // _PAGE_ROWS).positions.get(number, number)

    def partner(self, number: int) -> int | None:
        """Return the number of a call's result, or of a result's call."""
        return self._page(number // _PAGE_ROWS).partners.get(number)

    def _read_row(self, number: int) -> Row | None:
        return next(self._rows(number, number + 1), None)

    def _read_page(self, page: int) -> _Page:
        lines = {}
        partners: dict[int, int] = {}
        goes_after = {}
        branch = 0
        for row, call in with_calls(self._rows(page * _PAGE_ROWS, (page + 1) * _PAGE_ROWS)):
            number = row.number
            shown = row
            if is_branch(row):
                branch = number
            elif call:
                partners |= {number: call.number, call.number: number}
                if call.number > branch:
                    goes_after[number] = call.number
                    shown = row._replace(event=row.event._replace(detail=""))  # which names it
            lines[number] = BriefRow.of(shown)
        order = sorted(lines, key=lambda number: (goes_after.get(number, number), number))
        numbers = dict(zip(lines, order, strict=True))
        return _Page(lines, partners, numbers, dict(zip(order, lines, strict=True)))

    def _is_past_end(self, number: int) -> bool:
        return next(self.stored.rows(number), None) is None

    def _rows(self, start: int, end: int) -> Iterator[Row]:
        with suppress(FileNotFoundError):
            yield from takewhile(lambda row: row.number < end, self.stored.rows(start))
