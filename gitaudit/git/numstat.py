"""Counts the lines that commits changed, in git processes that work while the caller does."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import NamedTuple, TypeVar

from gitaudit.git.objects import NO_LAZY_FETCH
from gitaudit.git.repo import GitError, Repo
from gitaudit.git.stream import fields, streaming

Summary = TypeVar("Summary")

_COMMITS_PER_PROCESS = 200
_MAX_PROCESSES = 4
PATHSPEC_MAGIC = {"GIT_LITERAL_PATHSPECS": "0"}


class FileLines(NamedTuple):
    """The lines that changed in one file. Both counts are 0 for a binary or a renamed file."""

    path: str
    added: int
    removed: int
    binary: bool = False
    """Whether it is a binary file that was not renamed."""


def all_but(paths: Sequence[str]) -> list[str]:
    """Return pathspecs that exclude these paths; they need PATHSPEC_MAGIC in the environment."""
    return [f":(top,literal,exclude){path}" for path in paths]


def line_counts(
    repo: Repo, commits: Sequence[str], ignored: Sequence[str] = ()
) -> Iterator[tuple[str, list[FileLines]]]:
    """Yield each commit with the line counts of its files. A merge has none."""
    command = ("diff-tree", "--stdin", "--always", "--root", "-r", "-z", "-M", "--numstat")
    env = {"GIT_FLUSH": "0", **NO_LAZY_FETCH, **PATHSPEC_MAGIC}
    commit = ""
    files: list[FileLines] = []
    with streaming(repo, *command, "--", *all_but(ignored), lines=commits, env=env) as stdout:
        output = fields(stdout)
        for field in output:
            if "\t" in field:
                added, removed, path = field.split("\t", 2)
                is_binary = added == "-" and bool(path)
                if not path:  # a rename: the old and the new path follow
                    _, path = next(output), next(output)
                lines = (0, 0) if added == "-" else (int(added), int(removed))
                files.append(FileLines(path, *lines, is_binary))
            else:
                if commit:
                    yield commit, files
                commit = field
                files = []
    if commit:
        yield commit, files


def _readable_line_counts(
    repo: Repo, commits: Sequence[str], ignored: Sequence[str]
) -> Iterator[tuple[str, list[FileLines] | None]]:
    """Do as `line_counts`, with None for a commit at which git dies, as at a missing blob."""
    done = 0
    is_suspect = False  # git died at this commit or the next, so try it alone
    while done < len(commits):
        try:
            batch = commits[done : done + 1] if is_suspect else commits[done:]
            for counted in line_counts(repo, batch, ignored):
                done += 1
                yield counted
            is_suspect = False
        except GitError:
            if is_suspect:
                yield commits[done], None
                done += 1
            is_suspect = not is_suspect


def file_sizes(repo: Repo, files: Sequence[tuple[str, str]]) -> list[int]:
    """Return the size in bytes of each pair of a commit and a path; 0 for a file that is gone."""
    if not files:
        return []
    # Git answers a name that it cannot find with that name, so none may hold a line break.
    names = ["" if "\n" in path else f"{commit}:{path}" for commit, path in files]
    asked = b"".join(os.fsencode(name) + b"\n" for name in names)
    answers = repo.run("cat-file", "--batch-check=%(objectsize)", input=asked, env=NO_LAZY_FETCH)
    return [int(answer) if answer.isdigit() else 0 for answer in answers.split(b"\n")[:-1]]


@contextmanager
def counting_lines(
    repo: Repo,
    commits: Sequence[str],
    ignored: Sequence[str],
    summarise: Callable[[list[FileLines]], Summary],
) -> Iterator[dict[str, Summary | None]]:
    """Yield a dict of each commit's summary, which is complete when the block ends.

    A commit that changed no file has None. One whose files git cannot read is left out.
    """
    # Keyed beforehand by the caller's strings, so that an id is in memory once.
    summaries: dict[str, Summary | None] = dict.fromkeys(commits)
    errors: list[Exception] = []
    abandoned = Event()

    def count(share: Sequence[str]) -> None:
        try:
            for commit, files in _readable_line_counts(repo, share, ignored):
                if abandoned.is_set():
                    return
                if files is None:
                    del summaries[commit]
                elif files:
                    summaries[commit] = summarise(files)
        except Exception as error:
            errors.append(error)

    wanted = math.ceil(len(commits) / _COMMITS_PER_PROCESS)
    shares = min(wanted, os.cpu_count() or 1, _MAX_PROCESSES)
    # Neighbouring commits stay together, since git caches the objects that they share.
    edges = [len(commits) * share // shares for share in range(shares)]
    counters = [
        Thread(target=count, args=(commits[start:end],), daemon=True)
        for start, end in zip(edges, [*edges[1:], None], strict=False)
    ]
    for counter in counters:
        counter.start()
    try:
        yield summaries
        for counter in counters:
            counter.join()
    finally:
        abandoned.set()
    if errors:
        raise errors[0]
