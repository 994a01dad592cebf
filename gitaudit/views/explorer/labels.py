"""The checklist for one iteration. Each answer is saved as it is given."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from gitaudit.review import authors
from gitaudit.review.checklist import read_checklist
from gitaudit.review.write import add_labels
from gitaudit.util.text import one_line
from gitaudit.views.explorer.target import Target
from gitaudit.views.explorer.view import Key, View

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session

_ANSWERS = {True: ("yes", "bold green"), False: ("no ", "bold red"), None: ("   ", "")}


class Labels(View):
    name = "labels"
    hints = "y yes  n no  x clear  Esc done"

    def __init__(self, session: "Session", iteration: Target) -> None:
        super().__init__(session)
        self._iteration = iteration
        self._repo = session.library.repos[iteration.repository]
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
        labels = self.session.library.review(self._iteration).labels
        answers = {each.author: each.answer for each in labels if each.question == question}
        mine = _ANSWERS[answers.pop(self._me, None)]
        others = ", ".join(
            f"{author}: {_ANSWERS[answer][0].strip()}" for author, answer in answers.items()
        )
        return Text.assemble("[", mine, f"] {text}  ", (one_line(others), "dim"))

    def _answer(self, answer: bool | None) -> None:
        library, question = self.session.library, self._questions[self.cursor][0]
        add_labels(self._repo, library.place(self._iteration), self._me, {question: answer})
        library.reread_reviews(self._iteration.repository)
        self.move_to(self.cursor + 1)
