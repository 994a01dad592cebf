"""Every comment within a run or an iteration, or in all of them, with the replies beneath."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from gitaudit.review.notes import Comment, Review, reviews_within
from gitaudit.transcripts.stored import parse_address
from gitaudit.util.text import counted, one_line
from gitaudit.views.explorer.cells import comment_line
from gitaudit.views.explorer.iteration_view import iteration_keys, iteration_title
from gitaudit.views.explorer.pager import wrapped
from gitaudit.views.explorer.target import Target
from gitaudit.views.explorer.view import Key, View
from gitaudit.views.reviews import label_lines, thread_lines

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session


class _Line(NamedTuple):
    text: Text
    target: Target | None
    thread: Comment | None


class Comments(View):
    name = "comments"
    hints = "Enter go there  r reply  c comment  A agent notes"

    def __init__(self, session: "Session", within: Target | None) -> None:
        super().__init__(session)
        self._within = within
        self._lines: list[_Line] = []
        self._drawn_from: object = None
        self._hidden = 0

    def __len__(self) -> int:
        return len(self._lines)

    def line(self, index: int) -> Text:
        return self._lines[index].text.copy()

    def nothing(self) -> str:
        return (
            "No comments. Press c on a run, an iteration or a row to add one.\n"
            "`gitaudit comment sync` brings other people's."
        )

    def title(self) -> str:
        return iteration_title(self.session.library, self._within) if self._within else ""

    def keys(self) -> Sequence[Key]:
        within = self._within
        return iteration_keys(self.session, within) if within and within.iteration else ()

    def state(self) -> str:
        return f"{counted(self._hidden, 'agent note')} hidden" if self._hidden else ""

    def target(self) -> Target | None:
        return self._lines[self.cursor].target if self.cursor < len(self) else self._within

    def thread(self) -> Comment | None:
        return self._lines[self.cursor].thread if self.cursor < len(self) else None

    def text(self) -> str:
        thread = self.thread()
        return "\n".join(thread_lines(thread)) if thread else super().text()

    def open(self) -> None:
        if target := self.target():
            self.session.library.require(target)
            self.session.descend(target)

    def resize(self, width: int) -> None:
        self.width = width
        self.refresh()

    def refresh(self) -> None:
        library = self.session.library
        source = (self.width, library.agent_notes, dict(library.reviews))
        if source == self._drawn_from:
            return
        self._drawn_from, self._lines, self._hidden = source, [], 0
        for repository, subject, review in self._reviews():
            self._hidden += 0 if library.agent_notes else review.hidden
            for thread in library.threads(review):
                lines = map(comment_line, thread_lines(thread))
                self._add(lines, _target(repository, thread.address), thread)
            if review.labels:
                lines = map(Text, label_lines(review.labels))
                heading = Text(one_line(f"Labels of {subject}"), "magenta")
                self._add([heading, *lines], _target(repository, subject), None)

    def _add(self, lines: Iterable[Text], target: Target | None, thread: Comment | None) -> None:
        self._lines += [
            _Line(line, target, thread) for line in wrapped([*lines, Text()], self.width)
        ]

    def _reviews(self) -> Iterator[tuple[str, str, Review]]:
        """The newest run first, and its iterations in order."""
        for repository, reviews in self.session.library.reviews.items():
            if self._within:
                is_here = repository == self._within.repository
                reviews = reviews_within(reviews, self._within.address) if is_here else {}
            subjects = sorted(reviews, key=lambda subject: (len(subject), subject))
            for subject in sorted(subjects, key=lambda each: each.partition("/")[0], reverse=True):
                yield repository, subject, reviews[subject]


def _target(repository: str, written: str) -> Target | None:
    address = parse_address(written)
    return address and Target(repository, *address)
