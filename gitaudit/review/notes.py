"""Reads comments and labels from git notes. docs/formats.md gives the stored format."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.query import FoundRecord, find_records
from gitaudit.history.window import find_tips
from gitaudit.util.times import iso_utc

if TYPE_CHECKING:
    from gitaudit.history.decisions import Decision

NOTES_REF = "refs/notes/gitaudit"
FORMAT = 1


class Author(NamedTuple):
    kind: str
    """`person` or `agent`."""
    name: str

    def __str__(self) -> str:
        return f"{self.name} (agent)" if self.kind == "agent" else self.name.partition(" <")[0]


class Comment(NamedTuple):
    id: str
    address: str
    author: Author
    time: float
    text: str
    reply_to: str | None = None
    replies: tuple["Comment", ...] = ()
    """Every reply in the thread, oldest first; only its first comment has them."""

    def as_json(self) -> dict[str, Any]:
        replies = [reply.as_json() for reply in self.replies]
        return {**_as_json(self), "replies": replies}


class Label(NamedTuple):
    """One author's newest answer to one question."""

    address: str
    question: str
    text: str
    """The question as it was worded then."""
    answer: bool | None
    """None withdraws an earlier answer, and so never reaches a Review."""
    author: Author
    time: float

    def as_json(self) -> dict[str, Any]:
        return _as_json(self)


class Review(NamedTuple):
    comments: tuple[Comment, ...] = ()
    labels: tuple[Label, ...] = ()
    agent_notes: tuple[Comment, ...] = ()
    """The threads in which no person took part, which `comments` leaves out."""
    decision: "Decision | None" = None
    """From `gitaudit review`. It is in the log and not in the notes, so only a report has it."""

    @property
    def hidden(self) -> int:
        return len(self.agent_notes)

    def as_json(self) -> dict[str, Any]:
        undecided = {"decision": None, "by": None, "note": None, "signed": None}
        return {
            **(self.decision.as_json() if self.decision else undecided),
            "comments": [comment.as_json() for comment in self.comments],
            "labels": [label.as_json() for label in self.labels],
            "hidden": self.hidden,
        }


def read_reviews(repo: Repo, agent_notes: bool = False) -> dict[str, Review]:
    """Return each review by `RUN/ITERATION`, or by `RUN` for comments on a whole run.

    The key is not the commit, so that a review outlives a rebase or a squash.
    """
    if repo.resolve(NOTES_REF) is None:
        return {}
    from gitaudit.git.notes import read_notes

    lines = {line for note in read_notes(repo, NOTES_REF).values() for line in note}
    by_subject: dict[str, list[Comment | Label]] = {}
    for note in sorted(_parse(sorted(lines)), key=lambda note: note.time):
        by_subject.setdefault(subject_of(note.address), []).append(note)
    return {subject: _review(notes, agent_notes) for subject, notes in by_subject.items()}


def subject_of(address: str) -> str:
    """Return the key in `read_reviews` for an address: a row belongs to its iteration."""
    return "/".join(address.split("/")[:2])


def reviews_within(reviews: Mapping[str, Review], address: str) -> dict[str, Review]:
    """Return the reviews of a run, an iteration or a row. A row keeps its iteration's labels."""

    def within(threads: Iterable[Comment]) -> tuple[Comment, ...]:
        return tuple(each for each in threads if f"{each.address}/".startswith(f"{address}/"))

    return {
        subject: Review(within(review.comments), review.labels, within(review.agent_notes))
        for subject, review in reviews.items()
        if f"{subject}/".startswith(f"{subject_of(address)}/")
    }


def _review(notes: list[Comment | Label], agent_notes: bool) -> Review:
    threads = _threads(note for note in notes if isinstance(note, Comment))
    shown = tuple(thread for thread in threads if agent_notes or _involves_a_person(thread))
    hidden = tuple(thread for thread in threads if not (agent_notes or _involves_a_person(thread)))
    newest = {(note.author, note.question): note for note in notes if isinstance(note, Label)}
    labels = tuple(label for label in newest.values() if label.answer is not None)
    return Review(shown, labels, hidden)


def _threads(comments: Iterable[Comment]) -> list[Comment]:
    by_id = {comment.id: comment for comment in comments}
    openers = {id for id, comment in by_id.items() if comment.reply_to is None}
    replies: dict[str | None, list[Comment]] = {}
    for comment in by_id.values():
        opener = comment.reply_to if comment.reply_to in openers else None
        replies.setdefault(opener, []).append(comment)
    return [
        first._replace(replies=tuple(replies.get(first.id, ()))) for first in replies.get(None, ())
    ]


def _involves_a_person(thread: Comment) -> bool:
    return any(comment.author.kind != "agent" for comment in (thread, *thread.replies))


def _parse(lines: Iterable[bytes]) -> Iterator[Comment | Label]:
    """Yield the note on each line. Anyone who can push can write one, so bad lines are skipped."""
    for line in lines:
        try:
            note = _note(json.loads(line))
        except (ValueError, RecursionError, OverflowError):
            continue
        if note:
            yield note


def _note(stored: Any) -> Comment | Label | None:
    match stored:
        case {
            "schema": int(schema),
            "address": str(address),
            "author": {"kind": str(kind), "name": str(name)},
            "time": str(written),
        } if schema == FORMAT and "1970" < written < "9000":
            author, time = Author(kind, name), datetime.fromisoformat(written).timestamp()
        case _:
            return None
    match stored:
        case {"kind": "comment", "id": str(id), "text": str(text), "reply_to": str() | None}:
            return Comment(id, address, author, time, text, stored["reply_to"])
        case {"kind": "label", "question": str(id), "text": str(text), "answer": bool() | None}:
            return Label(address, id, text, stored["answer"], author, time)
    return None


def _as_json(note: Comment | Label) -> dict[str, Any]:
    return {**note._asdict(), "author": note.author._asdict(), "time": iso_utc(note.time)}


def labelled_rows(repo: Repo, reviews: Mapping[str, Review]) -> Iterator[dict[str, Any]]:
    """Yield each label with its iteration's record, which is None if this clone lacks it."""
    labels = [label for subject in sorted(reviews) for label in reviews[subject].labels]
    wanted = {label.address for label in labels}
    records = {
        address: _facts(listed)
        for listed in find_records(repo, find_tips(repo).revisions if labels else ())
        if (address := f"{listed.record.run}/{listed.record.iteration}") in wanted
    }
    for label in labels:
        yield {**label.as_json(), "iteration": records.get(label.address)}


def _facts(listed: FoundRecord) -> dict[str, Any]:
    record = listed.record
    return {
        "commit": listed.commit,
        "task": record.task,
        "status": record.status,
        "agent": record.agent,
        "model": record.model,
        "cost_usd": record.cost.usd if record.cost else None,
        "transcript": record.transcript,
    }
