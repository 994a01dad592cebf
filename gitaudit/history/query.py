"""Reads the records in git's history. Unlike a report, it verifies no commit's signature.

A run that ends between two iterations leaves a closing record, which only says why it stopped.
That is not an iteration, so it is left out unless the caller asks for it.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import NamedTuple

from gitaudit.git.log import LoggedCommit, count_commits, newest_commits, search_commits
from gitaudit.git.repo import Repo
from gitaudit.record import Record

RECENT_COMMITS = 1000
"""How many commits outside a window are searched for the rest of a run, or for the last one."""
_RUN_TRAILER = "Gitaudit-Run:"


class FoundRecord(NamedTuple):
    commit: str
    time: int
    record: Record


def iterations_among(records: Iterable[Record]) -> list[Record]:
    """Return the records that are iterations, and not closing records."""
    return [record for record in records if not record.only_closes]


def records_in(
    repo: Repo,
    commits: Iterable[LoggedCommit],
    containing: str = "",
    *,
    with_closing: bool = False,
    with_trailers: Iterable[LoggedCommit] | None = None,
) -> Iterator[tuple[LoggedCommit, list[FoundRecord]]]:
    """Yield each commit with its records, newest first. A squash holds several."""
    from gitaudit.history.records import with_records  # loads the gate

    for commit, held in with_records(repo, commits, containing, with_trailers):
        records = held if with_closing else iterations_among(held)
        # Git's squash lists the newest commit first, and a host's the oldest.
        # Two runs can share a second, and then their ids give the order.
        records = sorted(
            records, key=lambda each: (each.started, each.run, each.iteration), reverse=True
        )
        yield commit, [FoundRecord(commit.id, commit.time, record) for record in records]


def find_records(
    repo: Repo,
    revisions: Sequence[str],
    containing: str = "",
    *,
    with_closing: bool = False,
    max_commits: int | None = None,
    walk: bool = True,
    all_branches: bool = False,
) -> Generator[FoundRecord, None, None]:
    """Yield the records of the commits whose message or entries have some text, newest first."""
    search = partial(search_commits, repo, revisions, walk=walk, all_branches=all_branches)
    with closing(search()) as commits, closing(search([_RUN_TRAILER])) as marked:
        read = records_in(
            repo, commits, containing, with_closing=with_closing, with_trailers=marked
        )
        for records in islice((found for _, found in read if found), max_commits):
            yield from records


def recent_records(
    repo: Repo, revisions: Sequence[str], containing: str = ""
) -> Generator[FoundRecord, None, None]:
    """Yield the records of the newest RECENT_COMMITS commits, closing records included."""
    newest = newest_commits(repo, revisions, RECENT_COMMITS)
    return find_records(repo, newest, containing, with_closing=True, walk=False)


def next_iteration_number(repo: Repo, tip: str, run: str) -> int:
    """Return the number that the next record of `run` takes on top of `tip`."""
    with closing(find_records(repo, [tip], run, with_closing=True)) as found:
        return next((each.record.iteration for each in found if each.record.run == run), 0) + 1


def count_recorded(repo: Repo, revisions: Sequence[str]) -> int:
    """Return how many commits hold a record in their trailers."""
    return count_commits(repo, revisions, _RUN_TRAILER)
