"""A review as plain text: where it stands, how it ended, and the text of its pull request."""

import re
import shlex
from collections.abc import Iterator

from gitaudit.git.repo import Repo
from gitaudit.history.decisions import PAST_TENSE
from gitaudit.history.rewording import Rewording
from gitaudit.loop.review.destination import Destination
from gitaudit.loop.review.draft import Draft
from gitaudit.loop.review.entry import summary_of
from gitaudit.loop.review.finish import Finished
from gitaudit.loop.review.work import TaskWork
from gitaudit.report.model import tally
from gitaudit.util.text import counted, listed, one_line
from gitaudit.views.formatting import dotted, total_cost
from gitaudit.views.output import say
from gitaudit.views.report.checks import checks_text

CHOICE_COLOURS = {"accept": "green", "redo": "yellow", "drop": "red"}


def print_state(repo: Repo, draft: Draft, *, err: bool) -> None:
    """Print each task with its decision and findings, and what else comes with the branch."""
    work = draft.work
    say(f"Review of {work.name}", "bold", err=err)
    width = max((len(task.id) for task in work.tasks), default=0)
    for task in work.tasks:
        decision = draft.decision(task)
        state = "undecided" if task.landed else "not landed"
        colour = CHOICE_COLOURS[decision.choice] if decision else None
        row = f"{decision.choice if decision else state:10}  {task.id:{width}}"
        on_record = f"  ({one_line(decision.summary)})" if decision and decision.signed else ""
        say(f"  {row}  {one_line(task.task.title, 70)}{on_record}", colour, err=err)
        for line in finding_lines(task):
            say(f"  {'':10}  {line}", "yellow", err=err)
    for item in work.findings:
        say(f"  ! {one_line(item.message)}  → {one_line(item.command)}", "yellow", err=err)
    for commit in map(repo.objects.commit, work.other_commits):
        about = f"{commit.id[:8]} by {commit.author.name}: {commit.subject}"
        say(f"  Also on the branch: {one_line(about, 100)}", err=err)
    if work.also_waiting:
        say(f"Other branches await review: {listed(work.also_waiting)}.", "dim", err=err)


def finding_lines(task: TaskWork) -> Iterator[str]:
    """Yield a task's findings. One that never landed needs more than a decision, so say what."""
    if task.rewording:
        yield f"! {rewording_line(task.rewording)}"
    for item in task.findings:
        yield f"! {one_line(item.message)}"
        if item.command and not task.landed:
            yield f"  → {one_line(item.command)}"


def rewording_line(rewording: Rewording) -> str:
    asked, now = rewording
    title = f": “{asked.title}” is now “{now.title}”" if asked.title != now.title else ""
    return one_line(f"{asked.id} was rewritten after the agent did it{title}", 300)


def print_undecided(draft: Draft, *, err: bool) -> None:
    work = draft.work
    undecided = {task.last.address for task in draft.undecided}
    named = zip(work.names, work.tasks, strict=True)
    ids = [name for name, task in named if task.last.address in undecided]
    saved = " Your decisions are saved." if draft.new else ""
    say(f"Nothing lands until there is a decision on {listed(ids, 20)}.{saved}", "yellow", err=err)
    first = shlex.quote(ids[0])
    say(f"→ gitaudit review, in a terminal; or --accept, --redo or --drop {first}", "cyan", err=err)


def print_finished(finished: Finished, to: Destination, *, for_pull_request: bool) -> None:
    """Print how the review ended. Standard output is kept for a pull request's text."""
    err = for_pull_request
    decisions = [decision for _, decision in finished.decisions]
    if decisions:
        say(f"{summary_of(decisions)}.", "green", err=err)
    say(f"Checks: {finished.checks}", err=err)
    if finished.held_back:
        say(f"Held back by a dropped task: {listed(finished.held_back, 20)}.", "yellow", err=err)
    if not all(decision.signed for decision in decisions):
        claim = "No person's key in the policy signed this review, so it shows as a claim."
        say(f"{claim} `gitaudit key make` says how to get one.", "yellow", err=err)
    say(f"{to.branch} is now at {finished.commit[:12]}.", err=err)
    if for_pull_request:
        say(f"It merges cleanly into {to.base_name}.", err=True)
        say(f"→ git push origin {shlex.quote(to.branch)}\n", "cyan", err=True)
        say(pull_request_text(finished))


def pull_request_text(finished: Finished) -> str:
    """Return a title, a blank line, and a body in Markdown."""
    kept = [task for task, decision in finished.decisions if decision.choice == "accept"]
    if len(kept) == 1:
        title = f"{kept[0].id}: {kept[0].task.title}"
    else:
        title = f"{counted(len(kept), 'task')}: {listed([task.id for task in kept])}"
    lines = [one_line(title if kept else "Record a review that kept no task", 100), ""]
    for task, decision in finished.decisions:
        facts = dotted(
            f"{PAST_TENSE[decision.choice]} by {decision.by}"
            + ("" if decision.signed else " (not signed)"),
            checks_text(task.last) if task.landed else None,
            counted(len(task.attempts), "attempt"),
            known_cost(task),
        )
        lines += [f"- {_code(f'{task.id}: {task.task.title}')}", f"  - {_code(facts)}"]
        if decision.note:
            lines.append(f"  - Note: {_code(decision.note)}")
        lines += [f"  - Finding: {_code(item.message)}" for item in task.findings]
    return "\n".join([*lines, "", f"Checks: {finished.checks}"])


def known_cost(task: TaskWork) -> str | None:
    """Return what all the attempts at a task cost, if that is known."""
    totals = tally(task.attempts)
    return None if totals.cost_usd is None else total_cost(totals)


def _code(text: str) -> str:
    """Return text as a code span, in which a host sees no markup, mention or `Closes #1`."""
    line = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"
