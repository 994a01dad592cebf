"""Writes comments and labels, and shares them through a remote."""

import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from gitaudit.git.notes import add_lines, exchange, read_notes
from gitaudit.git.remote import list_remotes
from gitaudit.git.repo import Repo
from gitaudit.history.address import Location
from gitaudit.review.checklist import question_id, read_checklist
from gitaudit.review.notes import FORMAT, NOTES_REF, Author, Comment, read_reviews
from gitaudit.transcripts.stored import parse_address
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import printable

MAX_COMMENT_LENGTH = 65_536


class Synced(NamedTuple):
    remote: str
    received: int
    sent: int


def add_comment(
    repo: Repo, location: Location, author: Author, text: str, reply_to: str | None = None
) -> str:
    """Store a comment, and return its id."""
    if len(text) > MAX_COMMENT_LENGTH:
        raise LimitError(f"the comment is over {MAX_COMMENT_LENGTH:,} characters", "Shorten it.")
    text = mask_secrets(printable(text)).strip("\n").rstrip()
    if not text:
        raise GitauditError("the comment is empty", "Give some text.")
    comment_id = secrets.token_hex(5)
    note = {"kind": "comment", "id": comment_id, "reply_to": reply_to, "text": text}
    _store(repo, location, author, [note], "Comment on")
    return comment_id


def find_thread(repo: Repo, prefix: str) -> Comment:
    """Return the first comment of the thread that holds the comment with this id."""
    wanted = prefix.strip().lower()
    found = [
        thread
        for review in read_reviews(repo, agent_notes=True).values()
        for thread in review.comments
        if wanted and any(each.id.startswith(wanted) for each in (thread, *thread.replies))
    ]
    if len(found) != 1:
        raise GitauditError(
            f"{len(found) or 'no'} comments have an id that starts with {prefix!r}",
            "`gitaudit comment list` gives the ids, and `gitaudit comment sync` brings others'.",
        )
    return found[0]


def thread_location(repo: Repo, thread: Comment) -> Location:
    """Return where a thread is stored, even if a rebase has since replaced that commit."""
    address = parse_address(thread.address)
    mark = json.dumps(thread.id).encode()
    if address is None:
        raise GitauditError(f"comment {thread.id} has no address", "Add a comment of your own.")
    notes = read_notes(repo, NOTES_REF).items()
    return Location(address, next((on for on, lines in notes if mark in b"".join(lines)), None))


def add_labels(
    repo: Repo, location: Location, author: Author, answers: Mapping[str, bool | None]
) -> None:
    """Store answers to the checklist. None withdraws this author's earlier one."""
    if location.address.iteration is None:
        raise GitauditError(
            f"{location.address.run} is a whole run, and a label is for one iteration",
            f"Name one, as in {location.address.run}/1.",
        )
    checklist = read_checklist(repo)
    notes = []
    for typed, answer in answers.items():
        name = question_id(typed)
        if name not in checklist and answer is not None:
            raise GitauditError(
                f"the checklist has no question {typed!r}", f"Use one of: {', '.join(checklist)}."
            )
        text = checklist.get(name, "")
        notes.append({"kind": "label", "question": name, "text": text, "answer": answer})
    _store(
        repo, location._replace(address=location.address._replace(row=None)), author, notes, "Label"
    )


def sync_notes(repo: Repo, remote: str | None) -> Synced:
    remotes = list_remotes(repo)
    remote = remote or (remotes[0] if len(remotes) == 1 else "origin")
    if remote not in remotes:
        raise GitauditError(
            f"this repository has no remote {remote!r}",
            f"Name one of: {', '.join(remotes)}." if remotes else "Add one with `git remote add`.",
        )
    ours = _every_line(read_notes(repo, NOTES_REF))
    theirs = _every_line(exchange(repo, NOTES_REF, remote))
    return Synced(remote, len(theirs - ours), len(ours - theirs))


def _every_line(notes: Mapping[str, list[bytes]]) -> set[bytes]:
    return {line for lines in notes.values() for line in lines}


def _store(
    repo: Repo, location: Location, author: Author, notes: Sequence[Mapping[str, object]], verb: str
) -> None:
    address = str(location.address)
    # Readers go by the address, so any commit will do until the iteration has its own.
    commit = location.commit or repo.resolve("HEAD")
    if commit is None:
        raise GitauditError("there is no commit to keep a note on", "Make a first commit.")
    time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    shared = {"schema": FORMAT, "time": time, "address": address, "author": author._asdict()}
    lines = [json.dumps({**shared, **note}).encode() for note in notes]
    add_lines(repo, NOTES_REF, {commit: lines}, f"{verb} {address}")
