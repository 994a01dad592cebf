"""Small questions about the files in the work tree and the index."""

import os
import re
from collections.abc import Iterable

from gitaudit.git.diff import TreeEntry
from gitaudit.git.repo import Repo

_PATHSPEC_MAGIC = {"GIT_LITERAL_PATHSPECS": "0"}


def tracked_files(repo: Repo) -> list[str]:
    return repo.paths("ls-files", "-z")


def conflicted_files(repo: Repo) -> list[str]:
    return repo.paths("diff", "-z", "--name-only", "--diff-filter=U")


def is_ignored(repo: Repo, path: str) -> bool:
    return bool(ignored_among(repo, [path]))


def ignored_among(repo: Repo, paths: Iterable[str]) -> list[str]:
    """Return the paths that git ignores. They need not exist."""
    asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
    done = repo.attempt("check-ignore", "-z", "--stdin", input=asked, env=_PATHSPEC_MAGIC)
    return os.fsdecode(done.stdout).split("\0")[:-1]


def has_uncommitted_changes(repo: Repo, path: str) -> bool:
    """Return whether `path` is edited, staged or untracked."""
    return bool(repo.text("status", "--porcelain", "--untracked-files=all", "--", path))


def last_commit_time(repo: Repo, *, apart_from: str) -> int:
    """Return the date of HEAD's newest commit that changes any file but the path `apart_from`."""
    others = f":(top,literal,exclude){apart_from}"
    return int(repo.text("log", "-1", "--format=%ct", "--", others, env=_PATHSPEC_MAGIC) or 0)


def attribute(repo: Repo, path: str, name: str) -> str:
    """Return a gitattribute's value for `path`, or else "set", "unset" or "unspecified"."""
    _path, _name, value = repo.paths("check-attr", "-z", name, "--", path)
    return value


def files_with_attribute(repo: Repo, name: str) -> list[str]:
    """Return the tracked files for which the gitattribute `name` is set or "true"."""
    pathspecs = (f":(attr:{name})", f":(attr:{name}=true)")
    return repo.paths("ls-files", "-z", "--", *pathspecs, env=_PATHSPEC_MAGIC)


def first_matching_lines(repo: Repo, pattern: str) -> dict[str, int]:
    """Return each tracked text file that matches, with the number of its first matching line.

    `pattern` is an extended regular expression, and letter case is ignored.
    """
    search = ("-c", "grep.column=false", "grep", "-Iinz", "--max-count=1", "-oE", pattern)
    hits = re.findall(rb"([^\0]*)\0(\d+)\0.*\n", repo.attempt(*search).stdout)
    return {os.fsdecode(path): int(line) for path, line in hits}


def staged_entry(repo: Repo, path: str) -> TreeEntry | None:
    listing = repo.text("ls-files", "--stage", "--", path)
    if not listing:
        return None
    mode, blob, _ = listing.split(" ", 2)
    return TreeEntry(mode=mode, id=blob)


def checkout_content(repo: Repo, revision: str, path: str) -> bytes:
    """Return a committed file as a checkout would write it, with filters and line endings."""
    return repo.run("cat-file", "--filters", f"{revision}:{path}")


def refresh_index(repo: Repo) -> None:
    """Update the index's cached file times, so that unchanged files do not look edited."""
    repo.attempt("update-index", "-q", "--refresh")
