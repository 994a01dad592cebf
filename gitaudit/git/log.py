"""Lists commits with their messages, as `git log` does, for readers that may stop early."""

import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from io import BufferedReader
from typing import NamedTuple

from gitaudit.git.config import Identity
from gitaudit.git.repo import Repo
from gitaudit.git.stream import fields, streaming
from gitaudit.util.times import END_OF_TIME

FIRST_BATCH = 500
_FORMAT = "--format=%H %ct %P%n%at %ae%n%B"

DatedCommit = tuple[str, int, tuple[str, ...]]
"""An id, a date and the parents."""


class LoggedCommit(NamedTuple):
    id: str
    time: int
    parents: list[str]
    message: str
    author_email: str
    author_time: int


def search_commits(
    repo: Repo,
    revisions: Sequence[str],
    texts: Sequence[str] = (),
    *,
    match_any: bool = False,
    limit: int | None = None,
    walk: bool = True,
    all_branches: bool = False,
) -> Generator[LoggedCommit, None, None]:
    """Yield the commits whose message contains all of `texts` in any letter case, newest first.

    With `walk=False`, only the named commits are searched, and not their ancestors.
    """
    if not revisions:
        return
    options = ["--no-commit-header", f"{_FORMAT}%x00", *_grep(texts)]
    if not match_any:
        options.append("--all-match")
    if limit:
        options.append(f"--max-count={limit}")
    if not walk:
        options.append("--no-walk")
    if all_branches:
        options += ["--branches", "--remotes"]
    with streaming(repo, "rev-list", *options, "--stdin", lines=revisions) as stdout:
        yield from map(_parse, fields(stdout))


def count_commits(repo: Repo, revisions: Sequence[str], text: str) -> int:
    """Return how many commits have `text` in their message, in any letter case."""
    count = repo.text("rev-list", "--count", *_grep([text]), "--stdin", input=_lines(revisions))
    return int(count)


def newest_commits(repo: Repo, revisions: Sequence[str], limit: int) -> list[str]:
    """Return the ids of the newest commits that `revisions` reach."""
    if not revisions:
        return []
    return repo.text("rev-list", f"--max-count={limit}", "--stdin", input=_lines(revisions)).split()


def children_first(repo: Repo, tip: str) -> Iterator[LoggedCommit]:
    """Yield every commit that `tip` reaches, each before its parents."""
    return _in_batches(repo, tip, [], [])


def commits_changing(
    repo: Repo, tip: str, path: str, unless: str, after: str | None = None
) -> Iterator[LoggedCommit]:
    """Yield the commits that changed `path`, each before its parents.

    Merges are skipped, and so are commits whose message matches the pattern `unless`, and those
    that `after` reaches.
    """
    options = ["--no-merges", "--no-follow", "--invert-grep", f"--grep={unless}"]
    if after:
        return _log(repo, options, f"{after}..{tip}", [path])
    return _in_batches(repo, tip, options, [path])


def mainline_changing(repo: Repo, tip: str, path: str) -> Iterator[LoggedCommit]:
    """Yield the commits on the first-parent line that changed `path`, newest first."""
    return _in_batches(repo, tip, ["--first-parent"], [path])


def dates_and_parents(
    repo: Repo, revisions: Sequence[str], limit: int | None = None
) -> Generator[DatedCommit, None, None]:
    """Yield the id, date and parents of each commit, newest first, without reading messages."""
    with _listing(repo, revisions, limit, "--timestamp", "--parents") as stdout:
        for line in fields(stdout, "\n"):
            date, *ids = line.split(" ")
            commit, *parents = map(sys.intern, ids)  # each id comes again as a parent
            yield commit, int(date), tuple(parents)


def trees_and_parents(
    repo: Repo, revisions: Sequence[str]
) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield the id, tree and parents of each commit, newest first."""
    with _listing(repo, revisions, None, "--no-commit-header", "--format=%T %H %P") as stdout:
        for line in fields(stdout, "\n"):
            tree, *ids = line.split()
            commit, *parents = map(sys.intern, ids)
            yield commit, tree, tuple(parents)


def described_commits(
    repo: Repo, revisions: Sequence[str], limit: int | None = None
) -> Generator[tuple[DatedCommit, str, tuple[str, str], str], None, None]:
    """Do as `dates_and_parents`, and add the tree, the author and committer, and the message."""
    form = "--format=%T%n%an <%ae>%n%cn <%ce>%n%B%x00"
    with _listing(repo, revisions, limit, "--timestamp", "--parents", form) as stdout:
        for text in fields(stdout):
            header, tree, author, committer, message = text.lstrip("\n").split("\n", 4)
            date, _, *ids = header.split(" ")
            commit, *parents = map(sys.intern, ids)
            yield (commit, int(date), tuple(parents)), tree, (author, committer), message


def authors(repo: Repo, limit: int) -> list[tuple[Identity, Identity]]:
    """Return each author of the branches' newest commits, as written and as .mailmap has them."""
    options = ("--no-commit-header", "--format=%an%x00%ae%x00%aN%x00%aE", f"--max-count={limit}")
    lines = repo.text("rev-list", *options, "--branches", "--remotes").split("\n")
    rows = (line.split("\0") for line in dict.fromkeys(lines) if line)
    return [(Identity(*row[:2]), Identity(*row[2:])) for row in rows]


def range_ends(repo: Repo, revision: str) -> list[str]:
    """Return the ids that a revision or range stands for, with `^` before each excluded one.

    The list is empty if git does not understand it.
    """
    if revision.startswith("-"):
        return []
    done = repo.attempt("rev-parse", revision, "--")
    return [] if done.returncode else done.stdout.decode(errors="replace").split()[:-1]


def _listing(
    repo: Repo, revisions: Sequence[str], limit: int | None, *options: str
) -> AbstractContextManager[BufferedReader]:
    count = [f"--max-count={limit}"] if limit else []
    command = ("rev-list", *options, *count, "--stdin")
    return streaming(repo, *command, lines=revisions, env={"GIT_FLUSH": "0"})


def _in_batches(
    repo: Repo, tip: str, options: Sequence[str], paths: Sequence[str]
) -> Iterator[LoggedCommit]:
    # Git sorts all that it is asked for before it prints a line. Asking for ever larger batches
    # makes the cost depend on how much is read, and not on the length of history.
    start: str | None = tip
    size = FIRST_BATCH
    while start:
        end = repo.resolve(f"{start}~{size}")
        yield from _log(repo, options, f"{end}..{start}" if end else start, paths)
        start = end
        size *= 8


def _log(
    repo: Repo, options: Sequence[str], revisions: str, paths: Sequence[str]
) -> Iterator[LoggedCommit]:
    command = ("log", "-z", "--date-order", _FORMAT, *options, revisions, "--", *paths)
    with streaming(repo, *command) as stdout:
        yield from map(_parse, fields(stdout))


def _parse(text: str) -> LoggedCommit:
    header, author, message = text.lstrip("\n").split("\n", 2)
    authored, _, email = author.partition(" ")
    commit, date, parents = header.split(" ", 2)
    time = min(int(date or 0), END_OF_TIME)
    return LoggedCommit(commit, time, parents.split(), message, email, int(authored or 0))


def _grep(texts: Sequence[str]) -> list[str]:
    return ["--regexp-ignore-case", "--fixed-strings", *(f"--grep={text}" for text in texts)]


def _lines(revisions: Sequence[str]) -> bytes:
    return "".join(f"{revision}\n" for revision in revisions).encode()
