"""Reads many objects through one git process, and fetches those that a partial clone lacks."""

import os
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence

from gitaudit.git.commit import Commit
from gitaudit.git.repo import MAX_BLOB_BYTES, GitError, GitObject, Repo, next_object
from gitaudit.git.stream import streaming

# In a partial clone, git would otherwise fetch each missing object by itself.
NO_LAZY_FETCH = {"GIT_NO_LAZY_FETCH": "1"}

Versions = Mapping[str, str | None]
"""Blob ids, oldest first, each with the id of the version that it may have been appended to."""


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


def read_versions(
    repo: Repo, versions: Versions
) -> Generator[tuple[str, bytes | None], None, None]:
    """Yield each version of a growing file with its bytes, or with None if git must be asked.

    Only the last version of each stretch of appends is read. The earlier ones are cut from it, and
    a cut counts only if it hashes to the version's own id.
    """
    sizes = {
        blob: size for blob, size in object_sizes(repo, versions).items() if size <= MAX_BLOB_BYTES
    }
    stretches: list[list[str]] = []
    previous = None
    for blob, base in versions.items():
        if base and base == previous and base in sizes and sizes[base] < sizes.get(blob, 0):
            stretches[-1].append(blob)
        else:
            stretches.append([blob])
        previous = blob
    ends = read_objects(repo, [stretch[-1] for stretch in stretches if stretch[-1] in sizes])
    for *earlier, last in stretches:
        whole = next(ends).data if last in sizes else None
        for blob in earlier:
            cut = (whole or b"")[: sizes[blob]]
            yield blob, cut if _is_blob(cut, blob) else None
        yield last, whole


def _is_blob(data: bytes, blob: str) -> bool:
    import hashlib  # here, because hooks import this module

    digest = (hashlib.sha1 if len(blob) == 40 else hashlib.sha256)(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest() == blob


def promisor_remote(repo: Repo) -> str | None:
    """Return the remote that holds what this clone left out, if it is a partial clone."""
    found = repo.answer("config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$") or ""
    keys = (line.removesuffix(" true") for line in found.split("\n") if line.endswith(" true"))
    return next((key.removeprefix("remote.").removesuffix(".promisor") for key in keys), None)


def fetch_blobs(repo: Repo, remote: str, ids: Sequence[str]) -> None:
    """Fetch those of `ids` that are missing, in one request like git's own for a single object."""
    asked = os.fsencode("\n".join(ids) + "\n")
    # With --missing, rev-list is the one reader that never fetches by itself.
    present = repo.text(
        "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing",
        "--stdin", input=asked,
    )  # fmt: skip
    if missing := set(ids) - set(present.split()):
        repo.run(
            "-c", "fetch.negotiationAlgorithm=noop", "fetch", remote, "--no-tags",
            "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin",
            input=os.fsencode("\n".join(missing) + "\n"),
        )  # fmt: skip
