"""Finds records by git's own search, without judging them: for `--run`, `--last` and `show`."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.git.stream import fields, streaming
from gitaudit.record import Record, parse_records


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
    search = ("-i", "-F", "--all-match", "--grep=Gitaudit-Run:", f"--grep={holding}")
    form = ("--no-commit-header", "--format=%H %ct%n%B%x00")
    with streaming(
        repo, "rev-list", *search, *form, *options, "--stdin", lines=revisions
    ) as stdout:
        for field in fields(stdout):
            header, _, message = field.lstrip("\n").partition("\n")
            commit, _, date = header.partition(" ")
            for record in reversed(parse_records(message).records):
                yield Listed(commit, int(date or 0), record)
