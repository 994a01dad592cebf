"""Turns what a user typed into a whole address, in history or among this clone's own runs."""

from itertools import islice
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.query import list_iterations, list_records
from gitaudit.history.selection import Selection
from gitaudit.history.window import find_tips
from gitaudit.record import parse_records
from gitaudit.runs import folders
from gitaudit.transcripts.stored import LATEST, Address, NoSuchPlace, parse_address, stored_in
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted


class Place(NamedTuple):
    address: Address
    commit: str | None
    """None for an iteration that is under way, or that never reached its commit."""


def latest_run(repo: Repo) -> str | None:
    """What `latest` names: the run of the newest record, unless this clone began one after it."""
    newest = list_records(repo, find_tips(repo).revisions, options=["--max-count=1"])
    here = reversed(folders.list_runs(repo.common_dir))
    begun = (run for run in here if folders.list_iterations(repo.common_dir, run))
    return max([*(each.record.run for each in newest), *islice(begun, 1)], default=None)


def locate(repo: Repo, text: str) -> Place:
    """Takes `RUN[/ITERATION[/ROW]]`, or a revision whose commit holds one iteration."""
    typed = parse_address(text)
    if typed is None:
        return _at_revision(repo, text.strip())
    prefix = (latest_run(repo) or LATEST).lower() if typed.run == LATEST else typed.run
    listed = list_iterations(repo, find_tips(repo).revisions, prefix)
    runs = sorted({*folders.list_runs(repo.common_dir), *(each.record.run for each in listed)})
    if not any(run.lower().startswith(prefix) for run in runs):
        return _at_revision(repo, text.strip())
    [run] = Selection(run=prefix).pick_runs(runs)
    commits = {
        each.record.iteration: each.commit for each in listed[::-1] if each.record.run == run
    }
    address = typed._replace(run=run)
    if address.iteration is None:
        return Place(address, commits[max(commits)] if commits else None)
    known = {*commits, *folders.list_iterations(repo.common_dir, run)}
    if address.iteration not in known:
        raise GitauditError(
            f"run {run} has no iteration {address.iteration}",
            f"Its last is {max(known)}." if known else "It has none yet.",
        )
    # Only the clone that made a run has its transcripts, and so can check a row.
    for stored in stored_in(repo.common_dir, run):
        if address.row is not None and stored.iteration == address.iteration:
            stored.row(address.row)
    return Place(address, commits.get(address.iteration))


def _at_revision(repo: Repo, revision: str) -> Place:
    commit = repo.resolve(revision) if revision.isprintable() else None
    if commit is None:
        raise NoSuchPlace(
            f"{revision!r} is no run, iteration or row in {repo.folder}",
            "An address is RUN, RUN/ITERATION or RUN/ITERATION/ROW. `gitaudit runs` lists runs.",
        )
    records = parse_records(repo.objects.commit(commit).message).records
    if len(records) != 1:
        raise GitauditError(
            f"commit {commit[:8]} holds {counted(len(records), 'iteration')}",
            "Give an address: RUN/ITERATION.",
        )
    [record] = records
    return Place(Address(record.run, None if record.only_closes else record.iteration), commit)
