"""Reads history with children before parents, for a reader that may stop early."""

from collections.abc import Iterator

from gitaudit.git.repo import Repo
from gitaudit.git.stream import fields, streaming

FIRST_STRETCH = 500


def newest_first(repo: Repo, tip: str, *options: str, path: str | None = None) -> Iterator[str]:
    """What `git log` prints for each commit.

    Git sorts all that it is asked for before it prints a line, so it is asked for ever longer
    stretches. The cost then follows what is read, and not the length of history.
    """
    start: str | None = tip
    length = FIRST_STRETCH
    while start:
        end = repo.resolve(f"{start}~{length}")
        stretch = [f"{end}..{start}" if end else start, "--", *filter(None, [path])]
        with streaming(repo, "log", "-z", "--date-order", *options, *stretch) as stdout:
            yield from fields(stdout)
        start, length = end, length * 8
