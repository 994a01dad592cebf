"""Finds records by git's own search, without judging them: for `--run`, `--last` and `show`."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.git.stream import fields, streaming
from gitaudit.record import Record, parse_records
from gitaudit.util.times import END_OF_TIME

NEARBY = 1000
"""How many commits outside a window are searched for the rest of a run, or for the last one."""
_HAS_A_RECORD = ("-i", "-F", "--grep=Gitaudit-Run:")


class Listed(NamedTuple):
    commit: str
    time: int
    record: Record


def list_records(
    repo: Repo, revisions: Sequence[str], holding: str = "", options: Sequence[str] = ()
) -> Generator[Listed, None, None]:
    """Records, newest first, in the commits whose message holds some text in any letter case."""
    if not revisions:
        return
    search = (*_HAS_A_RECORD, "--all-match", f"--grep={holding}")
    form = ("--no-commit-header", "--format=%H %ct%n%B%x00")
    with streaming(
        repo, "rev-list", *search, *form, *options, "--stdin", lines=revisions
    ) as stdout:
        for field in fields(stdout):
            header, _, message = field.lstrip("\n").partition("\n")
            commit, _, date = header.partition(" ")
            for record in reversed(parse_records(message).records):
                yield Listed(commit, min(int(date or 0), END_OF_TIME), record)


def list_iterations(
    repo: Repo, revisions: Sequence[str], holding: str = "", options: Sequence[str] = ()
) -> list[Listed]:
    """As `list_records`, less those that only close a run."""
    listed = list_records(repo, revisions, holding, options)
    return [each for each in listed if not each.record.only_closes]


def nearby_records(
    repo: Repo, revisions: Sequence[str], holding: str = ""
) -> Generator[Listed, None, None]:
    """Those in the newest commits only, so that the cost does not follow the history."""
    listing = "".join(f"{revision}\n" for revision in revisions).encode()
    newest = listing and repo.run("rev-list", f"--max-count={NEARBY}", "--stdin", input=listing)
    return list_records(repo, newest.decode().split(), holding, ["--no-walk"])


def count_recorded(repo: Repo, revisions: Sequence[str]) -> int:
    """How many commits hold a record."""
    listing = "".join(f"{revision}\n" for revision in revisions).encode()
    return int(repo.text("rev-list", "--count", *_HAS_A_RECORD, "--stdin", input=listing))
