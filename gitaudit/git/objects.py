"""Reads many objects through one git process, and fetches those that a partial clone lacks."""

from collections.abc import Collection, Generator, Iterable

from gitaudit.git.commit import Commit
from gitaudit.git.repo import GitError, GitObject, Repo, next_object
from gitaudit.git.stream import streaming

# In a partial clone, git would otherwise fetch each missing object by itself.
NO_LAZY_FETCH = {"GIT_NO_LAZY_FETCH": "1"}


def read_objects(repo: Repo, ids: Iterable[str]) -> Generator[GitObject, None, None]:
    """Yield each object in turn, while git reads ahead."""
    ids = list(ids)
    if not ids:
        return
    with streaming(repo, "cat-file", "--batch", "--buffer", lines=ids, env=NO_LAZY_FETCH) as stdout:
        for object_id in ids:
            found = next_object(stdout)
            if found is None:
                raise GitError(f"object {object_id} is not in this repository", "Run `git fetch`.")
            yield found


def object_sizes(repo: Repo, ids: Iterable[str]) -> dict[str, int]:
    """Return the size in bytes of each object that this repository has."""
    asked = "".join(f"{object_id}\n" for object_id in ids).encode()
    form = "--batch-check=%(objectname) %(objectsize)"
    words = repo.text("cat-file", form, "--buffer", input=asked, env=NO_LAZY_FETCH).split()
    answers = zip(words[::2], words[1::2], strict=True)
    return {object_id: int(size) for object_id, size in answers if size != "missing"}


def read_commits(repo: Repo, ids: Collection[str]) -> Generator[Commit, None, None]:
    for commit_id, found in zip(ids, read_objects(repo, ids), strict=True):
        yield Commit(commit_id, found.data)  # the caller's string, so that an id is in memory once
