"""Random access to a transcript of any size, which may still be growing."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile

from gitaudit.transcripts.format import Row
from gitaudit.transcripts.search import BriefRow
from gitaudit.transcripts.stored import StoredTranscript

_PAGE_ROWS = 32
_CACHED_PAGES = 512


class PagedRows:
    """A transcript's rows, from 1 to `count`. Only the last used pages are kept in memory."""

    def __init__(self, stored: StoredTranscript) -> None:
        self.stored = stored
        self.count = self._size = 0
        self._page = lru_cache(_CACHED_PAGES)(self._read_page)
        self.row = lru_cache(1)(self._read_row)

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
        return self._page(number // _PAGE_ROWS).get(number)

    def _read_row(self, number: int) -> Row | None:
        return next(self._rows(number, number + 1), None)

    def _read_page(self, page: int) -> dict[int, BriefRow]:
        rows = self._rows(page * _PAGE_ROWS, (page + 1) * _PAGE_ROWS)
        return {row.number: BriefRow.of(row) for row in rows}

    def _is_past_end(self, number: int) -> bool:
        return next(self.stored.rows(number), None) is None

    def _rows(self, start: int, end: int) -> Iterator[Row]:
        with suppress(FileNotFoundError):
            yield from takewhile(lambda row: row.number < end, self.stored.rows(start))
