"""The two screens of review: comments and labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from gitaudit.review import authors
from gitaudit.review.checklist import read_checklist
from gitaudit.review.notes import Comment, Review, reviews_within
from gitaudit.review.write import add_labels
from gitaudit.transcripts.stored import parse_address
from gitaudit.util.text import counted, one_line
from gitaudit.views.explorer.core.cells import comment_line
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.pager import wrapped
from gitaudit.views.explorer.core.session import Key, Screen, Session
from gitaudit.views.explorer.screens.iteration_base import iteration_keys, iteration_title
from gitaudit.views.reviews import label_lines, thread_lines


class _CommentLine(NamedTuple):
    text: Text
    target: Target | None
    thread: Comment | None


class CommentsScreen(Screen):
    """Every comment within a run or an iteration, or in all of them, with its replies."""

    name = "comments"
    hints = "Enter go there  r reply  c comment  A agent notes"

    def __init__(self, session: Session, within: Target | None) -> None:
        super().__init__(session)
        self._within = within
        self._lines: list[_CommentLine] = []
        self._drawn_from: object = None
        self._hidden = 0

    def __len__(self) -> int:
        return len(self._lines)

    def line(self, index: int) -> Text:
        return self._lines[index].text.copy()

    def empty_message(self) -> str:
        return (
            "No comments. Press c on a run, an iteration or a row to add one.\n"
            "`gitaudit comment sync` brings other people's."
        )

    def title(self) -> str:
        return iteration_title(self.session.store, self._within) if self._within else ""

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
            self.session.store.require(target)
            self.session.descend(target)

    def resize(self, width: int) -> None:
        self.width = width
        self.refresh()

    def refresh(self) -> None:
        store = self.session.store
        source = (self.width, store.agent_notes, dict(store.reviews))
        if source == self._drawn_from:
            return
        self._drawn_from = source
        self._lines = []
        self._hidden = 0
        for repository, subject, review in self._reviews():
            self._hidden += 0 if store.agent_notes else review.hidden
            for thread in store.threads(review):
                lines = map(comment_line, thread_lines(thread))
                self._add(lines, _target(repository, thread.address), thread)
            if review.labels:
                lines = map(Text, label_lines(review.labels))
                heading = Text(one_line(f"Labels of {subject}"), "magenta")
                self._add([heading, *lines], _target(repository, subject), None)

    def _add(self, lines: Iterable[Text], target: Target | None, thread: Comment | None) -> None:
        self._lines += [
            _CommentLine(line, target, thread) for line in wrapped([*lines, Text()], self.width)
        ]

    def _reviews(self) -> Iterator[tuple[str, str, Review]]:
        """Yield (repository, address, review): the newest run first, its iterations in order."""
        for repository, reviews in self.session.store.reviews.items():
            if self._within:
                is_here = repository == self._within.repository
                reviews = reviews_within(reviews, self._within.address) if is_here else {}
            subjects = sorted(reviews, key=lambda subject: (len(subject), subject))
            for subject in sorted(subjects, key=lambda each: each.partition("/")[0], reverse=True):
                yield repository, subject, reviews[subject]


def _target(repository: str, written: str) -> Target | None:
    address = parse_address(written)
    return address and Target(repository, *address)


_ANSWERS = {True: ("yes", "bold green"), False: ("no ", "bold red"), None: ("   ", "")}


class LabelsScreen(Screen):
    """The checklist for one iteration. Each answer is saved as it is given."""

    name = "labels"
    hints = "y yes  n no  x clear  Esc done"

    def __init__(self, session: Session, iteration: Target) -> None:
        super().__init__(session)
        self._iteration = iteration
        self._repo = session.store.repos[iteration.repository]
        self._questions = list(read_checklist(self._repo).items())
        self._me = authors.person(self._repo)

    def __len__(self) -> int:
        return len(self._questions)

    def target(self) -> Target:
        return self._iteration

    def keys(self) -> Sequence[Key]:
        return (
            Key("y", "answer yes", lambda: self._answer(True)),
            Key("n", "answer no", lambda: self._answer(False)),
            Key("x", "withdraw your answer", lambda: self._answer(None)),
        )

    def line(self, index: int) -> Text:
        question, text = self._questions[index]
        labels = self.session.store.review(self._iteration).labels
        answers = {each.author: each.answer for each in labels if each.question == question}
        mine = _ANSWERS[answers.pop(self._me, None)]
        others = ", ".join(
            f"{author}: {_ANSWERS[answer][0].strip()}" for author, answer in answers.items()
        )
        return Text.assemble("[", mine, f"] {text}  ", (one_line(others), "dim"))

    def _answer(self, answer: bool | None) -> None:
        store = self.session.store
        question, _ = self._questions[self.cursor]
        add_labels(self._repo, store.place(self._iteration), self._me, {question: answer})
        store.reread_reviews(self._iteration.repository)
        self.move_to(self.cursor + 1)
