"""The rows that hold some text, in every transcript of a run."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rich.text import Text

from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import Search
from gitaudit.transcripts.stored import stored_in
from gitaudit.util.text import counted, one_line
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.session import Screen, Session

_BATCH = 200


class _Match(NamedTuple):
    iteration: int
    row: int
    kind: str
    text: str


class MatchesScreen(Screen):
    name = "matches"
    hints = "Enter go to the row  Esc back"

    def __init__(self, session: Session, run: Target, pattern: Pattern) -> None:
        super().__init__(session)
        self._run = run
        self._found: list[_Match] = []
        self._transcripts = stored_in(session.store.git_dir_of(run), run.run)
        session.jobs.stream(self, lambda: self._search(pattern), self._found.extend)

    def __len__(self) -> int:
        return len(self._found)

    def state(self) -> str:
        return "searching…" if self.session.jobs.is_running(self) else ""

    def why_empty(self) -> str:
        where = f"this clone's {counted(len(self._transcripts), 'transcript')} of the run"
        return "Searching…" if self.state() else f"No match in {where}."

    def line(self, index: int) -> Text:
        iteration, row, kind, text = self._found[index]
        return Text.assemble(
            (f"{iteration}/{row}".ljust(10), "blue"), (f" {kind:12}", "cyan"), text
        )

    def target(self) -> Target:
        if not self._found:
            return self._run
        match = self._found[self.cursor]
        return self._run.at(match.iteration, match.row)

    def open(self) -> None:
        self.session.descend(self.target())

    def _search(self, pattern: Pattern) -> Iterator[list[_Match]]:
        for stored in self._transcripts:
            lines = Search(pattern, whole_prompts=False).lines(stored)
            while batch := list(islice(lines, _BATCH)):
                yield [
                    _Match(stored.iteration, row.number, row.event.kind, one_line(text))
                    for row, text, _ in batch
                ]
