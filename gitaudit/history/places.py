"""Turns what a user typed into a whole address, in history or among this clone's own runs."""

from typing import NamedTuple

from gitaudit.errors import GitauditError
from gitaudit.git.repo import Repo
from gitaudit.history.index import Listed, list_records
from gitaudit.history.scan import find_tips
from gitaudit.history.selection import Selection
from gitaudit.live import store
from gitaudit.live.stored import NEWEST, Address, parse_address, stored_in
from gitaudit.record import parse_records
from gitaudit.text import counted


class Place(NamedTuple):
    address: Address
    commit: str | None
    """None for an iteration that is under way, or that never reached its commit."""


def format_address(address: Address) -> str:
    return "/".join(str(part) for part in address if part is not None)


def locate(repo: Repo, text: str) -> Place:
    """Takes `RUN[/ITERATION[/ROW]]`, or a revision whose commit holds one iteration."""
    typed = parse_address(text)
    search = "" if typed is None or typed.run == NEWEST else typed.run
    listed = _records(repo, search) if typed else []
    runs = sorted({*store.list_runs(repo.common_dir), *(each.record.run for each in listed)})
    runs = [run for run in runs if run.lower().startswith(search)]
    if typed is None or not runs:
        return _at_revision(repo, text.strip())
    [run] = Selection(run=search).pick_runs(runs) if search else runs[-1:]
    commits = {
        each.record.iteration: each.commit for each in listed[::-1] if each.record.run == run
    }
    address = typed._replace(run=run)
    if address.iteration is None:
        return Place(address, commits[max(commits)] if commits else None)
    known = {*commits, *store.list_iterations(repo.common_dir, run)}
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


def _records(repo: Repo, holding: str) -> list[Listed]:
    return list(list_records(repo, find_tips(repo).revisions, holding))


def _at_revision(repo: Repo, revision: str) -> Place:
    commit = repo.resolve(revision) if revision.isprintable() else None
    if commit is None:
        raise GitauditError(
            f"{revision!r} is no run, iteration or row in {repo.folder}",
            "An address is RUN, RUN/ITERATION or RUN/ITERATION/ROW. `gitaudit runs` lists runs.",
        )
    records = parse_records(repo.objects.commit(commit).message).records
    if len(records) != 1:
        raise GitauditError(
            f"commit {commit[:8]} holds {counted(len(records), 'iteration')}",
            "Give an address: RUN/ITERATION.",
        )
    return Place(Address(records[0].run, records[0].iteration), commit)
