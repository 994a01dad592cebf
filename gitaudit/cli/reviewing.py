"""The options and the `sync` subcommand that `comment` and `label` share."""

from collections.abc import Callable
from typing import Any

import click

from gitaudit.git.repo import Repo
from gitaudit.history.address import locate
from gitaudit.review import authors
from gitaudit.review.notes import Author, Review, read_reviews, reviews_within
from gitaudit.review.write import sync_notes
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted
from gitaudit.views.output import say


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


def reviews_at(repo: Repo, address: str | None, agent_notes: bool = False) -> dict[str, Review]:
    reviews = read_reviews(repo, agent_notes)
    if address is None:
        return reviews
    return reviews_within(reviews, str(locate(repo, address).address))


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
