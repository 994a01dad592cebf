"""Moves and deletes refs, and reads their reflogs."""

import os
from typing import NamedTuple

from gitaudit.git.repo import Repo

OWN_MOVE = "gitaudit: "
"""What gitaudit's reflog messages start with."""
MERGED_REFS = "refs/gitaudit/merged"
"""Where a night's own commits are kept after a squash or a rebase."""


class ReflogEntry(NamedTuple):
    commit: str
    when: str
    """The ref and the time, such as `HEAD@{1700000000}`."""
    email: str
    """The committer address of whoever moved the ref."""
    message: str


class Head(NamedTuple):
    """Both fields are None on a branch that has no commit yet."""

    commit: str | None
    ref: str | None
    """The branch's full name, or "HEAD" when detached."""


def update_ref(
    repo: Repo,
    ref: str,
    new: str,
    old: str | None = None,
    *,
    reason: str | None = None,
) -> None:
    """Point `ref` at `new`, and write "gitaudit: REASON" in its reflog.

    With `old`, raise GitError unless the ref is there now; "" means that it must not exist.
    """
    message = ["-m", OWN_MOVE + reason] if reason else []
    expected = [] if old is None else [old]
    repo.run("update-ref", *message, ref, new, *expected)


def delete_ref(repo: Repo, ref: str) -> None:
    """Delete `ref`, which need not exist."""
    repo.run("update-ref", "-d", ref)


def read_head(repo: Repo) -> Head:
    """Return the commit at HEAD and the ref that HEAD names, with one git process."""
    found = repo.attempt("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
    if found.returncode:
        return Head(None, None)
    commit, ref, *_ = os.fsdecode(found.stdout).split("\n")
    return Head(commit, ref)


def attach_head(repo: Repo, ref: str, *, reason: str) -> None:
    """Make HEAD name the branch `ref`, and change neither the index nor the files."""
    repo.run("symbolic-ref", "-m", OWN_MOVE + reason, "HEAD", ref)


def read_reflog(repo: Repo, ref: str, limit: int | None = None) -> list[ReflogEntry]:
    """Return the reflog of `ref`, newest first; it is empty if the ref has none."""
    count = [f"--max-count={limit}"] if limit else []
    form = ("--date=unix", "--format=%H%n%gd%n%ge%n%gs")
    listing = repo.attempt("log", "--walk-reflogs", "-z", *count, *form, ref, "--")
    entries = os.fsdecode(listing.stdout).split("\0")[:-1]
    return [ReflogEntry(*entry.split("\n", 3)) for entry in entries]


def store_stash(repo: Repo, commit: str, message: str) -> None:
    """Put a stash commit on top of the stash list."""
    repo.run("update-ref", "--create-reflog", "-m", message or "stash", "refs/stash", commit)


def branch_checkouts(repo: Repo) -> dict[str, str]:
    """Return the folder where each local or remote-tracking ref is checked out, or "" if none."""
    form = "--format=%(refname) %(worktreepath)"
    listing = repo.text("for-each-ref", form, "refs/heads", "refs/remotes")
    lines = (line.partition(" ") for line in listing.splitlines())
    return {ref: folder for ref, _, folder in lines}
