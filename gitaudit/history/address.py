"""Resolves an address that a user typed. Every command that takes one comes here.

An address is a task's id, a revision, or `RUN[/ITERATION[/ROW]]`. RUN is a run's id, the start
of it, its last part (`7f3a` of `20260314-021500-7f3a`) or `latest`. A word that could be several
things is a task first, then a run, then a revision.
"""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.query import FoundRecord, find_records
from gitaudit.history.window import find_tips
from gitaudit.runs import folders
from gitaudit.runs.events import is_alive, iteration_facts
from gitaudit.runs.lock import LiveLoop
from gitaudit.runs.stopping import loops_by_git_dir
from gitaudit.transcripts.stored import Address, parse_address, stored_in
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted

LATEST = "latest"
_SUFFIX_LENGTH = 4
_COMMITS_SEARCHED_FOR_A_HINT = 2000


class UnknownAddress(GitauditError):
    """The text names no run, task or commit."""


class Location(NamedTuple):
    """A run, an iteration or a row, with the commit that records it."""

    address: Address
    commit: str | None
    """None for an iteration that is under way, or that never reached its commit."""


class Resolved(NamedTuple):
    kind: Literal["run", "iteration", "row", "task", "commit"]
    name: str
    """The whole address, the task's id as it was recorded, or the commit's id."""
    locations: Sequence[Location]
    """A task's attempts, oldest first; the iterations in a commit; or the one thing named."""
    records: Sequence[FoundRecord]
    """The iterations named, newest first. A rebase can leave one in several commits."""


def resolve(repo: Repo, text: str) -> Resolved:
    """Return what `text` names, looking in history and in this clone's own runs."""
    text = text.strip()
    if not text or not text.isprintable():
        raise _unknown(repo, text)
    typed = parse_address(text)
    if typed and typed.run == LATEST:
        typed = typed._replace(run=latest_run([repo]) or LATEST)
    found = list(find_records(repo, find_tips(repo).revisions, typed.run if typed else text))
    local_runs = folders.list_runs(repo.common_dir)
    live_runs = [run for run in local_runs if is_alive(folders.run_folder(repo.common_dir, run))]
    if task := _resolve_task(repo, text, found, live_runs):
        return task
    commit = repo.resolve(text)
    if typed:
        runs = matching_runs(typed.run, [*local_runs, *(each.record.run for each in found)])
        if len(runs) == 1 or (runs and not commit):
            return _resolve_in_run(repo, typed._replace(run=only_run(typed.run, runs)), found)
    if commit:
        return _resolve_commit(repo, commit)
    if task := _resolve_task(repo, text, [], local_runs):
        return task
    raise _unknown(repo, text)


def locate(repo: Repo, text: str) -> Location:
    """Return the one run, iteration or row that `text` names. A task means its newest attempt."""
    resolved = resolve(repo, text)
    if resolved.kind == "commit" and len(resolved.locations) != 1:
        raise GitauditError(
            f"commit {resolved.name[:8]} holds {counted(len(resolved.locations), 'iteration')}",
            "Give an address: RUN/ITERATION.",
        )
    return resolved.locations[-1]


def local_address(repo: Repo, text: str) -> Address | None:
    """Return the address if it plainly names one of this clone's runs, without reading history."""
    typed = parse_address(text)
    if typed is None or len(typed.run) < _SUFFIX_LENGTH:  # a short number may be a task's id
        return None
    name = (latest_run([repo]) or LATEST) if typed.run == LATEST else typed.run
    runs = matching_runs(name, folders.list_runs(repo.common_dir))
    if len(runs) != 1:
        return None
    is_here = typed.iteration in (None, *folders.list_iterations(repo.common_dir, runs[0]))
    return typed._replace(run=runs[0]) if is_here else None


def find_address(repo: Repo, text: str) -> Address:
    """Return the address that `locate` would, for a command that needs only local files."""
    return local_address(repo, text) or locate(repo, text).address


def find_run(repos: Sequence[Repo], text: str) -> str:
    """Return the run that holds what `text` names, in the first repository that knows it."""
    if text.strip().lower() == LATEST and (latest := latest_run(repos)):
        return latest
    errors = []
    for repo in repos:
        try:
            return find_address(repo, text).run
        except UnknownAddress as error:
            errors.append(error)
    raise errors[0]


def find_commit(repo: Repo, text: str) -> str:
    """Return the one commit of the current branch that records what `text` names."""
    records = resolve(repo, text).records
    commits = {each.commit for each in records if repo.is_ancestor(each.commit, "HEAD")}
    if len(commits) != 1:
        raise GitauditError(
            f"{text} names {counted(len(commits), 'commit')} of this branch",
            f"Name one iteration, as RUN/ITERATION. `gitaudit show {text}` lists them.",
        )
    return commits.pop()


def find_live_loops(repo: Repo, text: str) -> dict[str, LiveLoop]:
    """Return the live loop that `text` names, keyed by its git directory."""
    loops = loops_by_git_dir(repo)
    live = [owner.run for owner in loops.values()]
    runs = matching_runs(text, live)
    if not runs:
        try:
            runs = matching_runs(find_address(repo, text).run, live)
        except UnknownAddress:
            runs = []
    if len(runs) != 1:
        raise GitauditError(
            f"{text} names {'several live runs' if runs else 'no live run'} in {repo.folder}",
            f"Live now: {', '.join(live)}."
            if live
            else "`gitaudit status` says how the last one ended.",
        )
    return {git_dir: owner for git_dir, owner in loops.items() if owner.run in runs}


def latest_run(repos: Sequence[Repo]) -> str | None:
    """Return the run of the newest record, or a run that started here after that one."""
    by_start: dict[str, str] = {}
    for repo in repos:
        tips = find_tips(repo).revisions
        for found in find_records(repo, tips, with_closing=True, max_commits=1):
            by_start.setdefault(_start_of(found), found.record.run)
        for run in reversed(folders.list_runs(repo.common_dir)):
            if folders.list_iterations(repo.common_dir, run):
                by_start[run] = run
                break
    return by_start[max(by_start)] if by_start else None


def matching_runs(name: str, runs: Iterable[str]) -> list[str]:
    """Return the runs whose id is `name`; failing that ends in `-name`; failing that starts so."""
    name = name.lower()
    ids = sorted(set(runs))
    return (
        [run for run in ids if run.lower() == name]
        or [run for run in ids if len(name) >= _SUFFIX_LENGTH and run.lower().endswith(f"-{name}")]
        or [run for run in ids if run.lower().startswith(name)]
    )


def only_run(name: str, matches: Sequence[str]) -> str:
    """Return the one run in `matches`, or say that `name` is ambiguous."""
    if len(matches) > 1:
        raise GitauditError(
            f"{name!r} matches {len(matches)} runs",
            f"Give more of the id. The newest are {', '.join(reversed(matches[-3:]))}.",
        )
    return matches[0]


def _start_of(found: FoundRecord) -> str:
    """Return text that sorts as run ids do: the loop's ids begin with their start, in UTC."""
    if re.match(r"\d{8}-\d{6}-[0-9a-f]{4}$", found.record.run):
        return found.record.run
    return time.strftime("%Y%m%d-%H%M%S-z", time.gmtime(found.time))


def _resolve_task(
    repo: Repo, text: str, found: Sequence[FoundRecord], local_runs: Collection[str]
) -> Resolved | None:
    """Return the task's recorded attempts, then those of `local_runs` that have no record."""
    wanted = text.casefold()
    records = [each for each in found if each.record.task.casefold() == wanted]
    name = records[0].record.task if records else None
    commits: dict[Address, str | None] = {
        Address(each.record.run, each.record.iteration): each.commit for each in reversed(records)
    }
    for run in local_runs:
        for number, facts in iteration_facts(folders.run_folder(repo.common_dir, run)).items():
            if str(facts.get("task")).casefold() == wanted:
                name = name or facts["task"]
                commits.setdefault(Address(run, number), None)
    if name is None:
        return None
    return Resolved("task", name, [Location(*pair) for pair in commits.items()], records)


def _resolve_in_run(repo: Repo, address: Address, found: Sequence[FoundRecord]) -> Resolved:
    run, number, row = address
    records = [each for each in found if each.record.run == run]
    commits = {each.record.iteration: each.commit for each in reversed(records)}
    if number is None:
        last_commit = commits[max(commits)] if commits else None
        return Resolved("run", run, [Location(address, last_commit)], records)
    known = {*commits, *folders.list_iterations(repo.common_dir, run)}
    if number not in known:
        raise GitauditError(
            f"run {run} has no iteration {number}",
            f"Its last is {max(known)}." if known else "It has none yet.",
        )
    if row is not None:
        # Only the clone that made a run has its transcripts, and so can check a row.
        for stored in stored_in(repo.common_dir, run):
            if stored.iteration == number:
                stored.row(row)
    return Resolved(
        "iteration" if row is None else "row",
        str(address),
        [Location(address, commits.get(number))],
        [each for each in records if each.record.iteration == number],
    )


def _resolve_commit(repo: Repo, commit: str) -> Resolved:
    records = list(find_records(repo, [commit], walk=False))
    addresses = [Address(each.record.run, each.record.iteration) for each in reversed(records)]
    if not addresses:  # a closing record stands for its whole run
        closing = find_records(repo, [commit], with_closing=True, walk=False)
        addresses = [Address(each.record.run) for each in closing]
    return Resolved("commit", commit, [Location(each, commit) for each in addresses], records)


def _unknown(repo: Repo, text: str) -> UnknownAddress:
    from difflib import get_close_matches

    recent = find_records(repo, find_tips(repo).revisions, max_commits=_COMMITS_SEARCHED_FOR_A_HINT)
    hint = "`gitaudit runs` lists the runs, and `gitaudit tasks` the tasks."
    if similar := get_close_matches(text.upper(), {each.record.task for each in recent}, 1):
        hint = f"Did you mean {similar[0]}? {hint}"
    return UnknownAddress(
        f"{text!r} is not a run, task, iteration or commit in {repo.folder}", hint
    )
