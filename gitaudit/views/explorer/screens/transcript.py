"""A transcript as a tree: each thing that the model said, with the tool calls that followed."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from rich.text import Text

from gitaudit.transcripts.calls import is_of_kind
from gitaudit.transcripts.paging import PagedRows, is_branch
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import Search
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.core import cells
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.session import Key, Screen, Session
from gitaudit.views.explorer.screens.iteration_base import (
    iteration_keys,
    iteration_title,
    without_folder,
)
from gitaudit.views.explorer.screens.transcript_rows import (
    Folds,
    RowScreen,
    row_line,
    row_lines,
)


class RowsScreen(Screen):
    """Base class of the screens that show the rows of a transcript file."""

    name = "transcript"
    has_details = True

    def __init__(self, session: Session, stored: StoredTranscript) -> None:
        super().__init__(session)
        self.rows = PagedRows(stored)
        self._folds = Folds(self.rows)
        # Row numbers that took a read of the whole file, kept until it grows.
        self._hits: dict[Pattern | None, list[int]] = {}
        self._branches: list[int] = []

    def __len__(self) -> int:
        return len(self._folds.shown)

    @property
    def _position(self) -> int | None:
        return self._folds.shown[min(self.cursor, len(self) - 1)] if len(self) else None

    @property
    def number(self) -> int | None:
        """The number of the row under the cursor."""
        return self._position and self.rows.number_at(self._position)

    def margin(self, number: int) -> Text:
        """Return what stands before a row on its line."""
        raise NotImplementedError

    def shortened(self, text: str) -> str:
        return text

    def state(self) -> str:
        return "reading…" if self.session.jobs.is_running(self) else ""

    def keys(self) -> Sequence[Key]:
        return (
            Key("]", "the next error", lambda: self._seek(None, 1)),
            Key("[", "the previous error", lambda: self._seek(None, -1)),
            Key("space", "fold or unfold this branch", self._toggle_fold),
            Key("z", "fold or unfold every branch", self._toggle_all),
        )

    def refresh(self) -> None:
        here = self.number
        if self.rows.catch_up():
            self._folds.catch_up()
            self._hits = {}
            self._branches = []
            if here and here != self.number:  # a result has come in above the cursor
                self.cursor = self._folds.unfold_to(self.rows.position_of(here))

    def poll(self) -> None:
        self.refresh()

    def reveal(self, identity: int) -> None:
        self.move_to(self._folds.unfold_to(self.rows.position_of(identity)))
        self.centre()

    def line(self, index: int) -> Text:
        number = self.rows.number_at(self._folds.shown[index])
        if not (line := self.rows.line(number)):
            return Text.assemble(self.margin(number), ("unreadable", "red"))
        line = line._replace(text=self.shortened(line.text))
        return Text.assemble(self.margin(number), row_line(line, self._folds.hidden_below(index)))

    def text(self) -> str:
        row = self.rows.row(self.number or 0)
        return row.text if row else ""

    def details(self) -> Iterator[Text]:
        """Yield the row in full. A call has its result below it, and a result its call above."""
        if not (row := self.rows.row(self.number or 0)):
            return
        partner = self.rows.row(self.rows.partner(row.number) or 0)
        if partner and partner.number < row.number:
            yield Text(self.shortened(partner.brief), "cyan")
        yield from row_lines(row, self.session.pattern)
        if partner and partner.number > row.number:
            yield from row_lines(partner)

    def open(self) -> None:
        if row := self.rows.row(self.number or 0):
            pattern = self.session.pattern
            full_row = RowScreen(self.session, self, row)
            full_row.resize(self.session.width)
            self.session.push(self.title() or self.session.levels[-1].title, full_row)
            if pattern:
                with suppress(GitauditError):
                    full_row.find(pattern, 1)

    def find(self, pattern: Pattern, step: int) -> None:
        self._seek(pattern, step)

    def _numbers(self, pattern: Pattern | None) -> Iterator[int]:
        """Yield the numbers of the rows that match; with no pattern, of those that failed."""
        if pattern:
            return (line.row.number for line in Search(pattern).lines(self.rows.stored))
        rows = self.rows.stored.rows()
        return (row.number for row in rows if is_of_kind(row, ["error"]))

    def _seek(self, pattern: Pattern | None, step: int) -> None:
        """Move to the next match as soon as it is found, then read on to cache the rest."""
        here = self.number or 0
        count = self.rows.count
        moved = False

        def read() -> Iterator[tuple[list[int], bool]]:
            found: list[int] = []
            numbers = self._numbers(pattern) if count else ()
            for number in numbers:
                found.append(number)
                if step > 0 and number > here and (len(found) == 1 or found[-2] <= here):
                    yield found.copy(), False
            yield found, True

        def on_result(result: tuple[list[int], bool]) -> None:
            nonlocal moved
            found, is_complete = result
            if is_complete and count == self.rows.count:
                self._hits[pattern] = found
            if self.session.screen is not self:
                return
            if not found:
                raise GitauditError(
                    f"no match for {pattern.pattern!r}" if pattern else "no row failed"
                )
            index = bisect_right(found, here) if step > 0 else bisect_left(found, here) - 1
            index %= len(found)
            if not moved and self.number == here and not self.session.prompt:
                self.reveal(found[index])
            moved = True
            if is_complete and self.number == found[index]:
                self.session.say(f"{index + 1:,} of {len(found):,}")

        if pattern in self._hits:
            on_result((self._hits[pattern], True))
        else:
            self.session.jobs.stream(self, read, on_result)

    def _toggle_fold(self) -> None:
        position = self._position
        if position and self._folds.hidden_below(self.cursor):
            self._folds.unfold(self.cursor)
        elif position:
            self._with_branches(lambda branches: self._folds.fold(position, branches))

    def _toggle_all(self) -> None:
        if len(self) < self.rows.count:
            self._keeping_place(self._folds.unfold_all)
        elif len(self):
            self._with_branches(self._folds.show_only)

    def _with_branches(self, fold: Callable[[list[int]], None]) -> None:
        """Call `fold` with the branches' row numbers, found once and in the background."""
        rows = self.rows.stored.rows
        count = self.rows.count

        def on_result(branches: list[int]) -> None:
            if count == self.rows.count:
                self._branches = branches
            self._keeping_place(lambda: fold(branches))

        if self._branches:
            on_result(self._branches)
        else:
            self.session.jobs.run(
                self, lambda: [1, *(row.number for row in rows(2) if is_branch(row))], on_result
            )

    def _keeping_place(self, change: Callable[[], None]) -> None:
        here = self._position or 0
        change()
        self.move_to(bisect_right(self._folds.shown, here) - 1)


class TranscriptScreen(RowsScreen):
    """An iteration's transcript, which takes comments and can follow a live run."""

    hints = "Enter expand  ] [ error  Space fold  c comment  F follow"

    def __init__(self, session: Session, iteration: Target) -> None:
        super().__init__(session, session.store.stored(iteration))
        self.iteration = iteration
        self.following = session.store.is_under_way(iteration)

    def why_empty(self) -> str:
        if self.session.store.is_under_way(self.iteration):
            return "Waiting for the agent…"
        return (
            f"No transcript in {self.rows.stored.folder}.\n"
            "Only the clone that made a run has them, until `gitaudit prune`."
        )

    def target(self) -> Target:
        return self.iteration._replace(row=self.number)

    def state(self) -> str:
        return super().state() or ("following" if self.following else "")

    def keys(self) -> Sequence[Key]:
        return (*super().keys(), *iteration_keys(self.session, self.iteration))

    def title(self) -> str:
        return iteration_title(self.session.store, self.iteration)

    def shortened(self, text: str) -> str:
        return without_folder(self.session.store, self.iteration, text)

    def refresh(self) -> None:
        super().refresh()
        if self.following:
            self.cursor = max(len(self) - 1, 0)

    def poll(self) -> None:
        self.refresh()
        store = self.session.store
        if self.following and (progress := store.live_progress(self.iteration)):
            now = self.iteration.at(progress.iteration)
            if now != self.iteration and store.is_under_way(now) and not self.session.prompt:
                self.session.go(now)
        elif self.following:
            self.following = False
            self.session.say("The run has ended.")

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self.following &= self.cursor >= len(self) - 1

    def reveal(self, identity: int) -> None:
        self.following = False
        super().reveal(identity)

    def margin(self, number: int) -> Text:
        commented = self.session.store.threads_on(self.iteration._replace(row=number))
        return Text.assemble(
            (f"{number:>{len(str(self.rows.count))}}", "dim"),
            (cells.COMMENT_MARK if commented else " ", "bold magenta"),
        )

    def details(self) -> Iterator[Text]:
        yield from cells.review_details(self.session.store, self.target())
        yield from super().details()
