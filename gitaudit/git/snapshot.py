"""The work tree as a tree object, and the way back. The user's index is never written."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from gitaudit.git.diff import Entry, tree_changes
from gitaudit.git.repo import Repo
from gitaudit.git.write import nul_list, scratch_index, set_entries


@contextmanager
def copied_index(repo: Repo) -> Iterator[dict[str, str]]:
    """A scratch copy of the index, which knows the files that need no reading again."""
    with scratch_index(repo, None) as index:
        with suppress(FileNotFoundError):
            shutil.copy2(os.path.join(repo.git_dir, "index"), index["GIT_INDEX_FILE"])
        yield index


def snapshot(repo: Repo) -> str:
    """A tree of every file that `git add --all` would take."""
    with copied_index(repo) as index:
        repo.run("-c", "core.safecrlf=false", "add", "--all", env=index)
        return repo.text("write-tree", env=index)


def check_out(repo: Repo, entries: Mapping[str, Entry | None]) -> None:
    """Write each entry to the work tree; None removes the file, which must be in a snapshot."""
    for path, entry in entries.items():
        if entry is None:
            with suppress(FileNotFoundError, IsADirectoryError):  # a submodule is a folder
                os.unlink(os.path.join(repo.root, path))
    if written := {path: entry for path, entry in entries.items() if entry}:
        with scratch_index(repo, None) as index:
            set_entries(repo, written, index)
            repo.run(
                "checkout-index", "--force", "-z", "--stdin", input=nul_list([*written]), env=index
            )


def go_back(repo: Repo, tree: str, chosen: Callable[[str], bool]) -> None:
    """Make the chosen paths what an earlier snapshot saw."""

    def earlier() -> dict[str, Entry | None]:
        changes = tree_changes(repo, tree, snapshot(repo))
        return {change.path: change.old for change in changes if chosen(change.path)}

    # In two steps, or a damaged .gitignore would make the user's ignored files look new.
    check_out(repo, {path: entry for path, entry in earlier().items() if entry})
    check_out(repo, earlier())
