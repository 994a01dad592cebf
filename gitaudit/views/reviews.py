"""Comments and labels as lines of plain text, the same in every view."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from gitaudit.review.notes import Comment, Label, Review
from gitaudit.util.text import counted, one_line, printable


def review_lines(review: Review) -> Iterator[str]:
    if review.decision:
        yield one_line(review.decision.summary)
    for thread in review.comments:
        yield from thread_lines(thread)
    yield from label_lines(review.labels)
    if review.hidden:
        yield f"{counted(review.hidden, 'agent note')} hidden; see `comment list --agent-notes`"


def thread_lines(thread: Comment, with_address: bool = True) -> Iterator[str]:
    """Yield a comment and its replies. A bar keeps their text from passing for a heading."""
    for comment in (thread, *thread.replies):
        indent = "" if comment is thread else "  "
        address = f"on {comment.address}" if with_address and comment is thread else ""
        when = datetime.fromtimestamp(comment.time).strftime("%Y-%m-%d %H:%M")
        heading = (str(comment.author), when, f"[{comment.id}]", address)
        yield indent + "  ".join(map(one_line, heading)).strip("│ ")
        for line in printable(comment.text).split("\n"):
            yield f"{indent}│ {line}"


def label_lines(labels: Iterable[Label]) -> Iterator[str]:
    for label in labels:
        answer = "yes" if label.answer else "no "
        yield f"{answer}  {one_line(label.text)}  ({one_line(str(label.author))})"
