"""`gitaudit log`, `log add` and `log rotate`."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import click

from gitaudit.cli.masking import StoresText
from gitaudit.cli.options import csv_and_json_options
from gitaudit.cli.selection import selected_by
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.log import worktree
from gitaudit.log.entries import LogEntry
from gitaudit.log.rotation import in_time_order
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted
from gitaudit.util.times import iso_utc
from gitaudit.views.output import print_csv, print_json, say

_FOLLOW_TAIL = 3


@click.group("log", invoke_without_command=True)
@click.option(
    "--tail", "-n", metavar="N", type=click.IntRange(min=0), help="Only the newest N entries."
)
@selected_by("since", "until", "run", "task", "agent")
@click.option(
    "--grep", metavar="PATTERN", help="Only entries with this text or regex; ignores case."
)
@click.option("--learned", "only_learned", is_flag=True, help="Only the Learned fields.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new entries as they arrive.")
@csv_and_json_options
@click.pass_context
def command(
    context: click.Context,
    tail: int | None,
    selection: Selection,
    grep: str | None,
    only_learned: bool,
    follow: bool,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Print the log and its archives, oldest entry first.

    \b
    Example:
      gitaudit log --tail 5
      gitaudit log --since 12h --agent claude --grep migration
      gitaudit log --learned
    """
    if context.invoked_subcommand:
        if any(context.params.values()):
            context.fail(f"Put options after `{context.invoked_subcommand}`.")
        return
    if follow and as_csv:
        raise GitauditError("--csv contradicts -f", "Follow with --json, an entry to a line.")
    repo = Repo.open()
    wanted = _filter(repo, selection, grep, only_learned)
    config = worktree.current_config(repo).log
    branches: dict[str, str] = {}

    def read() -> list[LogEntry]:
        return _with_nights(repo, worktree.read_log(repo, config), branches)

    entries = read()
    shown = list(filter(wanted, entries))
    if tail is None:
        tail = _FOLLOW_TAIL if follow and not selection.has_scope else len(shown)
    shown = shown[max(len(shown) - tail, 0) :]

    def show(entry: LogEntry) -> None:
        if as_json:
            print_json(_entry_json(entry, branches.get(entry.text)))
        else:
            _print_entry(entry, only_learned, branches.get(entry.text))

    if as_csv:
        rows = (_entry_row(entry, branches.get(entry.text)) for entry in shown)
        print_csv(("time", "agent", "model", "task", "branch", "text"), rows)
        return
    if as_json and not follow:
        found_json = [_entry_json(entry, branches.get(entry.text)) for entry in shown]
        print_json({"searched": len(entries), "entries": found_json})
        return
    for entry in shown:
        show(entry)
    if follow:
        for entry in filter(wanted, worktree.follow_log(repo, config, entries, read)):
            show(entry)
    elif not shown:
        found = f"No match in {counted(len(entries), 'entry', 'entries')}"
        where = f"{config.path} or {config.archive}/"
        say(f"{found} in {where}." if entries else f"No dated entries in {where}.", err=True)


def _with_nights(repo: Repo, entries: list[LogEntry], branches: dict[str, str]) -> list[LogEntry]:
    """Return the entries with those of `--worktree` runs, whose branch is noted in `branches`."""
    if not (repo.refs("refs/heads/gitaudit") or os.path.isdir(f"{repo.folder}.gitaudit")):
        return entries
    from gitaudit.history.unreviewed import entries_at, find_unreviewed, nights_among

    by_text = {entry.text: entry for entry in entries}
    for night in nights_among(repo, find_unreviewed(repo, with_copies=True)):
        for entry in entries_at(repo, night.tip):
            if entry.text not in by_text:
                by_text[entry.text] = entry
                branches[entry.text] = night.name
    return in_time_order(by_text.values())


def _filter(
    repo: Repo, selection: Selection, grep: str | None, only_learned: bool
) -> Callable[[LogEntry], bool]:
    tests: list[Callable[[LogEntry], object]] = [learned] if only_learned else []
    if selection.since is not None or selection.until is not None:
        tests.append(lambda entry: entry.time is not None and selection.includes(entry.time))
    if agent := selection.agent:
        tests.append(lambda entry: (entry.agent or "").casefold() == agent.casefold())
    if selection.task:
        task = re.escape(selection.task)
        tests.append(_has_bullet(rf"(?:Task\*\*:|Decision\*\*: \w+) {task}(?:[:; ]|\r?$)"))
    if selection.run:
        from gitaudit.history.address import find_run

        run = re.escape(find_run([repo], selection.run))
        tests.append(_has_bullet(rf"(?:Harness|Decision|Reverts)\*\*: .*?\b{run}[,/]"))
    if grep:
        searches = [re.compile(re.escape(grep), re.IGNORECASE).search]
        with suppress(re.error, OverflowError):  # such as `parse(`, which can only mean text
            searches.append(re.compile(grep, re.IGNORECASE | re.MULTILINE).search)
        tests.append(lambda entry: any(search(entry.text) for search in searches))
    return lambda entry: all(test(entry) for test in tests)


def _has_bullet(pattern: str) -> Callable[[LogEntry], object]:
    search = re.compile(rf"^- \*\*{pattern}", re.IGNORECASE | re.MULTILINE).search
    return lambda entry: search(entry.text)


@command.command(cls=StoresText)
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("--task", metavar="ID", default="", help="The task that it is about.")
@click.option("--intent", metavar="TEXT", default="", help="What you set out to do.")
@click.option("--actions", metavar="TEXT", default="", help="What you did; the same as TEXT.")
@click.option("--errors", "--deviations", metavar="TEXT", default="", help="What went wrong.")
@click.option(
    "--learned", "lesson", metavar="TEXT", default="", help="What the next agent should know."
)
@click.option("--agent", metavar="NAME", help="Who is writing. [default: git's user.name]")
@click.option("--model", metavar="NAME", help="The agent's model.")
@click.option(
    "--harness", metavar="NAME", default="gitaudit log add", help="The program that ran the agent."
)
def add(
    words: tuple[str, ...],
    task: str,
    intent: str,
    actions: str,
    errors: str,
    lesson: str,
    agent: str | None,
    model: str | None,
    harness: str,
) -> None:
    """Add an entry to the log, to commit with your work. `-` reads TEXT from stdin.

    \b
    Example:
      gitaudit log add "Moved the cache to Redis"
      gitaudit log add --intent "Fix login" --actions "Renewed the token" --learned "It lasts 1h"
    """
    repo = Repo.open()
    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    if not (text + intent + actions + errors + lesson).strip():
        raise GitauditError("the entry is empty", 'Say what was done: `gitaudit log add "TEXT"`.')
    fields = {
        "Harness": harness,
        "Task": task,
        "Intent": intent,
        "Actions": f"{text}\n{actions}",
        "Deviations/Errors": errors or "None",
        "Learned": lesson,
    }
    config = worktree.current_config(repo).log
    worktree.append_entry(repo, config, worktree.user_entry(repo, fields, agent, model))
    say(f"Added an entry to {config.path}. Commit it with your work.")


@command.command()
@click.option("--force", is_flag=True, help="Rotate even if the log is below rotate_at.")
@click.option("--no-commit", is_flag=True, help="Only write the files; commit both together.")
def rotate(force: bool, no_commit: bool) -> None:
    """Move older entries to today's archive file, and commit that.

    \b
    Example:
      gitaudit log rotate
      gitaudit log rotate --force --no-commit
    """
    from gitaudit.commits.user_commit import commit_as_user
    from gitaudit.runs.lock import require_no_loop

    repo = Repo.open()
    require_no_loop(repo)
    config = worktree.current_config(repo).log
    commit = partial(commit_as_user, repo, message="Rotate the log\n")
    save = partial(worktree.write_files, repo) if no_commit else commit
    if paths := worktree.rotate_log(repo, config, force, save):
        next_step = f"Commit it with {config.path}." if no_commit else "Committed."
        say(f"Moved the older entries to {paths[0]}. {next_step}")
        return
    size = len(worktree.read_current(repo, config.path) or b"")
    if force or size >= config.rotate_at:
        say(f"{config.path} has no older entries to move.")
    else:
        limit = f"rotate_at ({config.rotate_at:,})"
        say(f"{config.path} is {size:,} bytes, below {limit}. --force rotates it anyway.")


def learned(entry: LogEntry) -> str:
    """Return the text of the fields that say what was learned."""
    lessons = (text for name, text in entry.fields.items() if name.lower().startswith("learn"))
    return "\n".join(filter(None, lessons))


def _print_entry(entry: LogEntry, only_learned: bool, branch: str | None) -> None:
    heading, _, rest = entry.text.partition("\n")
    say(f"{heading}  (on {branch}, not merged yet)" if branch else heading, "yellow")
    say(f"{learned(entry) if only_learned else rest}\n")


def _entry_row(entry: LogEntry, branch: str | None) -> dict[str, object]:
    task = entry.fields.get("Task", "").partition(": ")[0]
    return _entry_json(entry, branch) | {"task": task, "text": entry.text.partition("\n")[2]}


def _entry_json(entry: LogEntry, branch: str | None) -> dict[str, object]:
    facts = {
        "heading": entry.heading,
        "time": entry.time and iso_utc(entry.time),
        "agent": entry.agent,
        "model": entry.model,
        "fields": entry.fields,
        "text": entry.text,
        "branch": branch,
    }
    return {name: value for name, value in facts.items() if value is not None}
