"""`gitaudit label`: answer the review checklist for an iteration."""

from collections.abc import Sequence

import click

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
from gitaudit.review.checklist import question_id, read_checklist, start_checklist
from gitaudit.review.notes import NOTES_REF, labelled_rows, subject_of
from gitaudit.review.write import add_labels
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, one_line
from gitaudit.views.output import print_csv, print_json, say
from gitaudit.views.reviews import label_lines
from gitaudit.views.table import Column, aligned

_ANSWERS: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
    "clear": None,
}
_NO_LABELS = f"No labels in {NOTES_REF}. `gitaudit label sync` brings other people's."


@click.group("label", commands=[sync])
def command() -> None:
    """Label iterations against a checklist of yes/no questions. Labels are stored in git notes.

    \b
    Example:
      gitaudit label questions
      gitaudit label set latest/7 solved=yes tested=no
      gitaudit label export > labels.jsonl
    """


@command.command("set")
@click.argument("address")
@click.argument("pairs", metavar="QUESTION=yes|no|clear...", nargs=-1, required=True)
@author_options
def set_labels(address: str, pairs: tuple[str, ...], agent: str | None, person: bool) -> None:
    """Answer questions about an iteration. Your newer answer replaces your older one.

    \b
    Example:
      gitaudit label set 20260314-0215/7 solved=yes in-scope=no
      gitaudit label set --agent judge.py HEAD honest=yes
    """
    answers = _parse(pairs)
    repo = Repo.open()
    place = locate(repo, address)
    author = author_of(repo, agent, person)
    add_labels(repo, place, author, answers)
    subject = subject_of(str(place.address))
    say(f"Recorded {counted(len(answers), 'answer')} for {subject}, as {author}.")


@command.command("list")
@click.argument("address", required=False)
@note_selection_options
@csv_and_json_options
def list_labels(address: str | None, selection: Selection, as_csv: bool, as_json: bool) -> None:
    """List the answers given: all of them, or those within ADDRESS.

    \b
    Example:
      gitaudit label list latest
    """
    reviews = reviews_at(Repo.open(), address, selection)
    labelled = {subject: review.labels for subject, review in reviews.items() if review.labels}
    if as_csv:
        rows = (note_row(each) for found in labelled.values() for each in found)
        print_csv(("address", "time", "author", "author_kind", "question", "answer"), rows)
        return
    if as_json:
        print_json({"labels": [each.as_json() for found in labelled.values() for each in found]})
        return
    for subject, labels in labelled.items():
        say("\n  ".join([one_line(subject), *label_lines(labels)]))
    if not labelled:
        say(_NO_LABELS)


@command.command("export")
@click.argument("address", required=False)
@note_selection_options
def export(address: str | None, selection: Selection) -> None:
    """Print the labels as JSON Lines, each with its author and the iteration's record.

    \b
    Example:
      gitaudit label export > labels.jsonl
    """
    repo = Repo.open()
    rows = list(labelled_rows(repo, reviews_at(repo, address, selection)))
    for row in rows:
        print_json(row)
    if not rows:
        say(_NO_LABELS, err=True)


@command.command("questions")
@click.option("--init", is_flag=True, help="Write them to .gitaudit/checklist.toml, to edit.")
@json_option
def questions(init: bool, as_json: bool) -> None:
    """List the checklist's questions.

    \b
    Example:
      gitaudit label questions --init
    """
    repo = Repo.open()
    if init:
        say(f"Wrote {start_checklist(repo)}. Edit it, and commit it.", err=as_json)
    checklist = read_checklist(repo)
    if as_json:
        print_json({"questions": [{"id": id, "text": text} for id, text in checklist.items()]})
        return
    for line in aligned([Column(""), Column("")], list(checklist.items())):
        say(line)


def _parse(pairs: Sequence[str]) -> dict[str, bool | None]:
    answers: dict[str, bool | None] = {}
    for pair in pairs:
        name, _, word = map(question_id, pair.partition("="))
        if word not in _ANSWERS:
            raise GitauditError(f"{pair!r} is not an answer", "Write QUESTION=yes, no or clear.")
        if answers.setdefault(name, _ANSWERS[word]) != _ANSWERS[word]:
            raise GitauditError(f"{name} has two different answers", "Give one of them.")
    return answers
