"""Partial clones: fetches what a read will need in one request."""

import os
from collections.abc import Sequence

from gitaudit.git.repo import Repo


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
