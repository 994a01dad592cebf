"""A throwaway checkout, which shares the repository's objects and leaves no trace in it."""

import os
import re
import shutil
from pathlib import Path

from gitaudit.git import config
from gitaudit.git.diff import SUBMODULE_MODE, tree_entries
from gitaudit.git.hooks import without_hooks
from gitaudit.git.objects import fetch_blobs, promisor_remote
from gitaudit.git.repo import Repo, environment_outside_git

# Git LFS would download from an address that the commit chooses.
_NO_DOWNLOADS = {"GIT_LFS_SKIP_SMUDGE": "1"}


def make_empty(repo: Repo, root: Path) -> Repo:
    """Make a repository like `repo` in the empty folder `root`, with nothing in it."""
    scratch = without_hooks(Repo(str(root), environment_outside_git()))
    object_format = repo.text("rev-parse", "--show-object-format")
    scratch.run(
        *("init", "--template=", f"--object-format={object_format}"),
        env={"GIT_DEFAULT_REF_FORMAT": "files"},
    )
    return scratch


def make_scratch(repo: Repo, commit: str, root: Path) -> Repo:
    """Make a repository in the empty folder `root`, with `commit` checked out."""
    scratch = make_empty(repo, root)
    borrow_history(repo, root)
    if remote := promisor_remote(repo):
        entries = tree_entries(repo, commit).values()
        fetch_blobs(repo, remote, [each.id for each in entries if each.mode != SUBMODULE_MODE])
    scratch.run("update-ref", "--no-deref", "HEAD", commit)
    scratch.run("read-tree", "-u", "--reset", "HEAD", env=_NO_DOWNLOADS)
    return scratch


def borrow_history(repo: Repo, root: Path) -> None:
    """Give the empty repository at `root` the objects, tags and ignore rules of `repo`."""
    common = Path(repo.common_dir)
    (root / ".git/objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
    if repo.shallow:
        shutil.copy(common / "shallow", root / ".git")
    if (common / "info/exclude").is_file():
        (root / ".git/info").mkdir()
        shutil.copy(common / "info/exclude", root / ".git/info")
    # Builds take their version from a tag, and linters compare with a remote's branch.
    refs = repo.refs("refs/tags", "refs/remotes")
    packed = "".join(f"{target} {ref}\n" for ref, target in refs.items())
    (root / ".git/packed-refs").write_bytes(os.fsencode(packed))


def fill_large_files(scratch: Repo, repo: Repo) -> list[str]:
    """Replace Git LFS pointers with the files that `repo` has. Return the paths that it lacks."""
    if not (Path(repo.common_dir, "lfs/objects").is_dir() and shutil.which("git-lfs")):
        return []
    scratch.run("lfs", "install", "--local", "--skip-repo")
    scratch.attempt("lfs", "checkout")  # it finds them by way of the alternates
    lines = scratch.text("lfs", "ls-files").splitlines()
    listed = (line.split(" ", 2) for line in lines)
    return [path for _, state, path in listed if state == "-"]


def copy_remote_address(scratch: Repo, repo: Repo) -> None:
    """Give `scratch` the remote's address, less any login: a submodule's may be relative to it."""
    if address := config.get(repo, "remote.origin.url"):
        config.set_value(scratch, "remote.origin.url", re.sub(r"(?<=://)[^/]*@", "", address))
