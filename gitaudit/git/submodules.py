"""Finds the submodules of a work tree, and moves them between commits."""

import os
import re
from collections.abc import Iterator, Mapping

from gitaudit.git.repo import Repo

_GITLINK = re.compile(rb"(?:^|\0)160000 (\w+) 0\t([^\0]*)")


def submodule_commits(repo: Repo, index: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the commit that the index names for each submodule, by path."""
    listing = repo.run("ls-files", "--stage", "-z", env=index)
    return {os.fsdecode(path): commit.decode() for commit, path in _GITLINK.findall(listing)}


def open_submodule(repo: Repo, path: str) -> Repo | None:
    """Return the submodule at `path`, or None if it is not checked out."""
    folder = os.path.join(repo.root, path)
    if os.path.realpath(folder) != folder or not os.path.exists(os.path.join(folder, ".git")):
        return None
    submodule = repo.at(folder)
    # Where .git is damaged, git fails, or finds the repository above.
    return submodule if submodule.attempt("rev-parse", "--show-cdup").stdout == b"\n" else None


def all_submodules(repo: Repo) -> Iterator[tuple[str, Repo | None]]:
    """Yield the path of each submodule at any depth, and the submodule if it is checked out."""
    for path in submodule_commits(repo):
        submodule = open_submodule(repo, path)
        yield path, submodule
        if submodule:
            yield from ((f"{path}/{below}", inner) for below, inner in all_submodules(submodule))


def is_published(submodule: Repo, commit: str) -> bool:
    """Return whether a remote's branch or a tag holds `commit`, so that others can fetch it."""
    return not submodule.text("rev-list", "--max-count=1", commit, "--not", "--remotes", "--tags")


def check_out_submodule(repo: Repo, path: str, commit: str) -> None:
    """Move a submodule to `commit`, unless it lacks that or an edit is in the way."""
    submodule = open_submodule(repo, path)
    if submodule and submodule.resolve("HEAD") != commit:
        submodule.attempt("checkout", "--quiet", "--detach", "--no-overwrite-ignore", commit)


def bring_back_submodule(repo: Repo, path: str, index: Mapping[str, str]) -> None:
    """Check out a submodule whose folder was removed, if that needs nothing from the network."""
    options = ("--quiet", "--checkout", "--recursive", "--no-fetch")
    offline = {**index, "GIT_ALLOW_PROTOCOL": "none"}
    repo.attempt("submodule", "update", *options, "--", path, env=offline)


def move_head(submodule: Repo, commit: str) -> None:
    """Detach HEAD at `commit` and make the index match. No file and no branch changes."""
    submodule.run("update-ref", "--no-deref", "HEAD", commit)
    submodule.run("read-tree", "--reset", commit)
