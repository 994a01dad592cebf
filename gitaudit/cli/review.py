"""`gitaudit review`."""

import sys

import click

from gitaudit.cli.masking import StoresText
from gitaudit.cli.options import tasks_option
from gitaudit.git.remote import fetch_all
from gitaudit.git.repo import Repo
from gitaudit.history.decisions import Choice
from gitaudit.loop.review.dependants import kept_dependants
from gitaudit.loop.review.destination import Destination, destination_of
from gitaudit.loop.review.draft import Draft, check_decision
from gitaudit.loop.review.finish import finish_review, require_key_if_needed
from gitaudit.loop.review.work import find_work
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.views.output import say
from gitaudit.views.review.summary import print_finished, print_state, print_undecided


@click.command("review", cls=StoresText)
@click.argument("branch", required=False)
@click.option("--accept", metavar="TASK", multiple=True, help="Keep this task.")
@click.option("--redo", metavar="TASK", multiple=True, help="Undo this task and reopen it.")
@click.option("--drop", metavar="TASK", multiple=True, help="Undo this task and skip it.")
@click.option(
    "--note", "notes", metavar="TEXT", multiple=True,
    help="Why, for the next attempt. Give one note, or one for each --redo.",
)  # fmt: skip
@click.option("--accept-all", is_flag=True, help="Keep every other task that has no finding.")
@click.option("--pr", is_flag=True, help="Leave it on its branch; print a pull request's text.")
@click.option("--fetch", is_flag=True, help="Fetch from every remote first.")
@click.option("--skip-checks", is_flag=True, help="Do not check the result. The log says so.")
@tasks_option
def command(
    branch: str | None,
    accept: tuple[str, ...],
    redo: tuple[str, ...],
    drop: tuple[str, ...],
    notes: tuple[str, ...],
    accept_all: bool,
    pr: bool,
    fetch: bool,
    skip_checks: bool,
    tasks_path: str | None,
) -> int:
    """Accept, redo or drop each task of the unreviewed work, then merge what is left.

    In a terminal, without a decision among the flags, it shows one task at a time. BRANCH is
    needed only to choose among several.

    \b
    Example:
      gitaudit review
      gitaudit review --accept-all
    """
    asked = _asked(accept, redo, drop, notes)
    repo = Repo.open()
    if fetch and (problem := fetch_all(repo)) is not None:
        raise GitauditError(f"the fetch failed: {problem}", "Fix that, or leave out --fetch.")
    work = find_work(repo, branch, [name for name, _, _ in asked], tasks_path)
    if not work and asked:
        raise GitauditError("no work awaits review", "To undo a task, use `gitaudit revert`.")
    if not work or not (work.branch or asked or any(task.landed for task in work.tasks)):
        say("No work awaits review.", err=pr)
        return 0
    draft = Draft(repo, work)
    to = destination_of(repo, work, pr)
    wants_to_finish = bool(asked or accept_all)
    shows_screen = not wants_to_finish and sys.stdin.isatty() and sys.stderr.isatty()
    if asked or (draft.undecided and (accept_all or shows_screen)):
        require_key_if_needed(repo, to)
    _decide(draft, asked)
    if accept_all:
        draft.accept_clean()
    if shows_screen:
        wants_to_finish = _ask(repo, draft, to, pr)
    print_state(repo, draft, err=pr)
    _warn_of_dependants(repo, draft)
    if draft.undecided:
        print_undecided(draft, err=pr)
        return EXIT_VIOLATIONS if accept_all else 0
    if not wants_to_finish:
        say("Nothing is left to decide. `gitaudit review --accept-all` finishes.", err=pr)
        return 0
    finished = finish_review(repo, draft, to, lambda text: say(text, err=pr), check=not skip_checks)
    print_finished(finished, to, for_pull_request=pr)
    return 0


def _asked(
    accept: tuple[str, ...], redo: tuple[str, ...], drop: tuple[str, ...], notes: tuple[str, ...]
) -> list[tuple[str, Choice, str]]:
    """Return each named task with its choice and note. Notes go to `redo`, else `drop`."""
    names: dict[Choice, tuple[str, ...]] = {"redo": redo, "drop": drop, "accept": accept}
    noted = next((choice for choice in names if names[choice]), None)
    if notes and (not noted or len(notes) not in (1, len(names[noted]))):
        raise GitauditError(
            "it is not clear which task each --note is for",
            "Give one note, or one for each --redo in the same order.",
        )
    return [
        (name, choice, notes[number % len(notes)] if notes and choice == noted else "")
        for choice in names
        for number, name in enumerate(names[choice])
    ]


def _decide(draft: Draft, asked: list[tuple[str, Choice, str]]) -> None:
    """Save the decisions, or none of them if one is wrong."""
    decisions = [(draft.work.named(name), choice, note) for name, choice, note in asked]
    choices: dict[str, Choice] = {}
    for task, choice, note in decisions:
        check_decision(task, choice, note)
        if (other := choices.setdefault(task.last.address, choice)) != choice:
            raise GitauditError(f"{task.id} has both --{other} and --{choice}", "Give one of them.")
    for task, choice, note in decisions:
        draft.decide(task, choice, note)


def _warn_of_dependants(repo: Repo, draft: Draft) -> None:
    for task, decision in draft.new:
        if decision.choice != "accept":
            for dependant in kept_dependants(repo, draft, task):
                say(f"{dependant}.", "yellow", err=True)


def _ask(repo: Repo, draft: Draft, to: Destination, for_pull_request: bool) -> bool:
    """Show the screen, and return whether the reader chose to finish."""
    from gitaudit.views.review.app import ReviewApp  # loads Textual
    from gitaudit.views.review.screen import ReviewScreen

    where = "leaves it on" if for_pull_request else "lands it on"
    screen = ReviewScreen(repo, draft, f"checks the result, and {where} {to.branch}")
    app = ReviewApp(screen)
    app.run(mouse=False)
    if app.crash:
        raise app.crash
    return screen.wants_to_finish
