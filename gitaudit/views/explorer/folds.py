"""Which rows of a transcript are shown."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from gitaudit.transcripts.format import Row
from gitaudit.transcripts.paging import PagedRows


def is_branch(row: Row) -> bool:
    """The rows that follow it, up to the next such row, fold away beneath it."""
    return row.event.kind in ("prompt", "model", "error", "summary")


class Folds:
    """A branch is folded if the next number in `shown` is not the next row's."""

    def __init__(self, rows: PagedRows) -> None:
        self._rows, self._count = rows, 0
        self.shown = array("L")

    def catch_up(self) -> None:
        """Rows that arrive are shown, and so unfold the last branch."""
        if self._rows.count != self._count:
            del self.shown[bisect_left(self.shown, self._rows.count + 1) :]
            self.shown.extend(range(self.shown[-1] + 1 if self.shown else 1, self._rows.count + 1))
            self._count = self._rows.count

    def hidden_below(self, index: int) -> int:
        following = self.shown[index + 1] if index + 1 < len(self.shown) else self._count + 1
        return following - self.shown[index] - 1

    def fold(self, number: int, branches: Sequence[int]) -> None:
        """Fold the branch that holds a row. `branches` numbers the rows that begin one."""
        after = bisect_right(branches, number)
        end = branches[after] if after < len(branches) else self._count + 1
        del self.shown[bisect_right(self.shown, branches[after - 1]) : bisect_left(self.shown, end)]

    def unfold_to(self, number: int) -> int:
        """Make sure that a row is shown, and return its line."""
        index = bisect_left(self.shown, number)
        if index and number not in self.shown[index : index + 1]:
            self.unfold(index - 1)
        return bisect_left(self.shown, number)

    def unfold_all(self) -> None:
        self.show_only(range(1, self._count + 1))

    def show_only(self, numbers: Iterable[int]) -> None:
        self.shown = array("L", (number for number in numbers if number <= self._count))

    def unfold(self, index: int) -> None:
        first = self.shown[index] + 1
        self.shown[index + 1 : index + 1] = array(
            "L", range(first, first + self.hidden_below(index))
        )
