"""Paths as the user types them, from whichever folder they stand in."""

import os

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError


def from_root(repo: Repo, typed: str) -> str:
    folder, name = os.path.split(os.path.abspath(typed.replace("\\", "/")))
    path = os.path.relpath(os.path.join(os.path.realpath(folder), name), repo.root)
    if path.split("/")[0].lower() in (".", "..", ".git") or not path.isprintable():
        raise GitauditError(
            f"{typed!r} is no path inside the work tree", f"Name a file or folder in {repo.root}."
        )
    return path
