"""The options and the `sync` subcommand that `comment` and `label` share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from gitaudit.cli.selection import selected_by
from gitaudit.git.repo import Repo
from gitaudit.history.address import find_run, locate, resolve
from gitaudit.history.selection import Selection
from gitaudit.review import authors
from gitaudit.review.notes import Author, Comment, Label, Review, read_reviews, reviews_within
from gitaudit.review.write import sync_notes
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted
from gitaudit.views.output import say

_Note = TypeVar("_Note", Comment, Label)
note_selection_options = selected_by("since", "until", "run", "task")


def author_options(function: Callable[..., Any]) -> Callable[..., Any]:
    agent = click.option("--agent", metavar="NAME", help="Write as this agent, model or script.")
    person = click.option(
        "--person", is_flag=True, help="Write as yourself, even in an agent's shell."
    )
    return agent(person(function))


def author_of(repo: Repo, agent: str | None, person: bool) -> Author:
    if agent is not None and person:
        raise GitauditError("--person contradicts --agent", "Give one of them.")
    if agent is not None:
        return authors.agent(agent)
    return (None if person else authors.calling_agent()) or authors.person(repo)


def reviews_at(
    repo: Repo, address: str | None, selection: Selection, agent_notes: bool = False
) -> dict[str, Review]:
    """Return the comments and labels within an address that the flags select."""
    reviews = read_reviews(repo, agent_notes)
    if address is not None:
        reviews = reviews_within(reviews, str(locate(repo, address).address))
    if selection.run:
        reviews = reviews_within(reviews, find_run([repo], selection.run))
    if selection.task:
        attempts = {str(each.address) for each in resolve(repo, selection.task).locations}
        reviews = {subject: review for subject, review in reviews.items() if subject in attempts}

    def in_window(notes: Iterable[_Note]) -> tuple[_Note, ...]:
        return tuple(note for note in notes if selection.includes(note.time))

    return {
        subject: Review(
            in_window(each.comments), in_window(each.labels), in_window(each.agent_notes)
        )
        for subject, each in reviews.items()
    }


def note_row(note: Comment | Label) -> dict[str, Any]:
    """Return a comment or a label with the author in flat fields, for CSV."""
    return note.as_json() | {"author": note.author.name, "author_kind": note.author.kind}


@click.command("sync")
@click.argument("remote", required=False)
def sync(remote: str | None) -> None:
    """Fetch others' comments and labels, merge them with yours, and push.

    \b
    Example:
      gitaudit comment sync origin
      gitaudit label sync
    """
    synced = sync_notes(Repo.open(), remote)
    say(f"Received {counted(synced.received, 'note')} from {synced.remote}, sent {synced.sent:,}.")
