"""`gitaudit comment`: comment on a run, an iteration or a row."""

import sys

import click

from gitaudit.cli.masking import StoresText
from gitaudit.cli.options import csv_and_json_options, json_option
from gitaudit.cli.reviewing import (
    author_of,
    author_options,
    note_row,
    note_selection_options,
    reviews_at,
    sync,
)
from gitaudit.git.repo import Repo
from gitaudit.history.address import locate
from gitaudit.history.selection import Selection
from gitaudit.review.notes import NOTES_REF, subject_of
from gitaudit.review.write import MAX_COMMENT_LENGTH, add_comment, find_thread, thread_location
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted
from gitaudit.views.output import print_csv, print_json, say
from gitaudit.views.reviews import thread_lines


@click.group("comment", commands=[sync])
def command() -> None:
    """Comment on a run, an iteration or a row. Comments are stored in git notes.

    \b
    Example:
      gitaudit comment add latest/7/42 "Why was this test skipped?"
      gitaudit comment list
      gitaudit comment sync
    """


@command.command("add", cls=StoresText)
@click.argument("words", metavar="[ADDRESS] TEXT", nargs=-1, required=True)
@click.option("--reply-to", metavar="ID", help="Reply to this comment; ADDRESS is then optional.")
@author_options
@json_option
def add(
    words: tuple[str, ...], reply_to: str | None, agent: str | None, person: bool, as_json: bool
) -> None:
    """Add a comment. With `-` as TEXT, it is read from standard input.

    \b
    Example:
      gitaudit comment add 20260314-0215/7 "The fix hides the error."
      gitaudit comment add --agent claude --reply-to 3fa9c01b2e "See row 42."
    """
    *addresses, text = words
    if len(addresses) > 1 or (not addresses and reply_to is None):
        raise GitauditError("give one ADDRESS and one TEXT", "Put the text in quotes.")
    repo = Repo.open()
    author = author_of(repo, agent, person)
    thread = None if reply_to is None else find_thread(repo, reply_to)
    place = thread_location(repo, thread) if thread else locate(repo, addresses[0])
    address = str(place.address)
    if thread and addresses:
        named = str(locate(repo, addresses[0]).address)
        if subject_of(named) != subject_of(address):
            raise GitauditError(
                f"comment {thread.id} is on {address}, not on {named}", "Leave the address out."
            )
    if text == "-":
        text = sys.stdin.buffer.read(4 * MAX_COMMENT_LENGTH + 4).decode("utf-8-sig", "replace")
    comment_id = add_comment(repo, place, author, text, thread and thread.id)
    if as_json:
        print_json({"id": comment_id, "address": address, "author": author._asdict()})
        return
    say(f"Added {comment_id} to {address}, as {author}.")
    if author.kind == "agent" and not thread:
        say("An agent's own note is hidden until asked for with `comment list --agent-notes`.")


@command.command("list")
@click.argument("address", required=False)
@click.option("--agent-notes", is_flag=True, help="Also show the threads that agents started.")
@note_selection_options
@csv_and_json_options
def list_comments(
    address: str | None, agent_notes: bool, selection: Selection, as_csv: bool, as_json: bool
) -> None:
    """List comments with their replies: all of them, or those within ADDRESS.

    \b
    Example:
      gitaudit comment list latest --agent-notes
    """
    reviews = reviews_at(Repo.open(), address, selection, agent_notes).values()
    threads = [thread for review in reviews for thread in review.comments]
    threads.sort(key=lambda thread: thread.time)
    hidden = sum(review.hidden for review in reviews)
    if as_csv:
        rows = (note_row(each) for thread in threads for each in (thread, *thread.replies))
        print_csv(("id", "address", "time", "author", "author_kind", "reply_to", "text"), rows)
        return
    if as_json:
        print_json({"comments": [thread.as_json() for thread in threads], "hidden": hidden})
        return
    for thread in threads:
        say("\n".join(thread_lines(thread)) + "\n")
    if not threads:
        where = f"on {address} " if address else ""
        say(f"No comments {where}in {NOTES_REF}. `gitaudit comment sync` brings other people's.")
    if hidden:
        say(f"{counted(hidden, 'agent note')} hidden: add --agent-notes.", "dim")
