"""Stores the work tree as a tree object, and restores it. A snapshot leaves the index alone."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from gitaudit.git.config import submodule_paths
from gitaudit.git.diff import FileChange, TreeEntry, tree_changes
from gitaudit.git.hidden_edits import sparing_hidden_edits
from gitaudit.git.repo import Repo, failure
from gitaudit.git.write import nul_list, scratch_index, set_entries, write_tree
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import with_parents
from gitaudit.util.text import listed

_SUBMODULE_MODE = "160000"


class Snapshot(NamedTuple):
    tree: str
    """Every file that is not ignored, except for the paths in the fields below."""
    changes: list[FileChange]
    """How `tree` differs from the base."""
    exposed: list[str]
    """New files that were ignored earlier, and no longer are."""
    unreadable: list[str]
    """Files that git cannot read."""
    nested: list[str]
    """Repositories inside this one that the base does not have as submodules."""
    replaced: list[str]
    """The nested repositories that stand where the base has a file."""

    @property
    def unstorable(self) -> list[str]:
        """The paths whose contents git could not store."""
        return [*self.unreadable, *self.nested]

    def require_readable(self) -> Self:
        """Return this snapshot, or raise if it lacks a file that it therefore cannot restore."""
        if self.unreadable:
            raise GitauditError(
                f"git cannot read {listed(self.unreadable)}",
                "Fix the permissions, or ignore it in .gitignore.",
            )
        return self


class _Staged(NamedTuple):
    changed: bool
    refused: list[str]
    """Unreadable files, and repositories that have no commit."""


def take_snapshot(
    repo: Repo,
    base: str | None,
    index: Mapping[str, str] | None = None,
    ignored: Collection[str] = (),
    *,
    new_submodules: bool = False,
) -> Snapshot:
    """Store the work tree, and compare it with the commit or tree `base`.

    `index` is the environment of a private index to update; the default is a copy of the user's.
    `ignored` holds files and folders to leave out even if no rule ignores them any more.
    With `new_submodules`, a nested repository is taken if .gitmodules declares it.
    """
    if index is None:
        with _copied_index(repo) as copy:
            return take_snapshot(repo, base, copy, ignored, new_submodules=new_submodules)
    refused = _stage_all(repo, index).refused
    return _write_snapshot(repo, base, index, ignored, refused, new_submodules)


def snapshot_if_changed(
    repo: Repo, base: str, index: Mapping[str, str], ignored: Collection[str] = ()
) -> Snapshot | None:
    """Do as `take_snapshot`, or return None if `index` already holds every file."""
    staged = _stage_all(repo, index)
    if not staged.changed and not staged.refused:
        return None
    return _write_snapshot(repo, base, index, ignored, staged.refused)


def snapshot(repo: Repo) -> str:
    """Return the tree of a snapshot against HEAD, and refuse an unreadable file."""
    return take_snapshot(repo, repo.resolve("HEAD")).require_readable().tree


def is_within(path: str, paths: Collection[str]) -> bool:
    """Return whether `paths` holds `path` or a folder above it."""
    return any(part in paths for part in with_parents(path))


def reset_index(repo: Repo, tree: str, index: Mapping[str, str] | None = None) -> None:
    """Make `index` hold `tree`, and change no file."""
    repo.run("read-tree", "--reset", tree, env=index)


def reset_files(repo: Repo, tree: str, index: Mapping[str, str]) -> None:
    """Make `index` and the files that it tracks those of `tree`. Take a snapshot first."""
    with sparing_hidden_edits(repo, tree, index):
        repo.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree, env=index)


def check_out(repo: Repo, entries: Mapping[str, TreeEntry | None]) -> None:
    """Write each entry to the work tree; None removes the file. Take a snapshot first."""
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


def restore_paths(repo: Repo, tree: str, chosen: Callable[[str], bool]) -> None:
    """Restore the chosen paths from the tree of an earlier snapshot."""

    def earlier() -> dict[str, TreeEntry | None]:
        changes = take_snapshot(repo, tree).changes
        return {change.path: change.old for change in changes if chosen(change.path)}

    # In two steps, or a damaged .gitignore would make the user's ignored files look new.
    check_out(repo, {path: entry for path, entry in earlier().items() if entry})
    check_out(repo, earlier())


@contextmanager
def _copied_index(repo: Repo) -> Iterator[dict[str, str]]:
    """Yield a scratch copy of the index, whose cached times spare git from reading every file."""
    with scratch_index(repo, None) as index:
        with suppress(FileNotFoundError):
            shutil.copy2(os.path.join(repo.git_dir, "index"), index["GIT_INDEX_FILE"])
        yield index


def _stage_all(repo: Repo, index: Mapping[str, str]) -> _Staged:
    options = ("--all", "--verbose", "--ignore-errors", "--no-warn-embedded-repo")
    arguments = ("-c", "core.safecrlf=false", "add", *options)
    added = repo.attempt(*arguments, env=index)
    if not added.returncode:
        return _Staged(bool(added.stdout), [])
    refused = repo.paths(
        "ls-files", "-z", "--others", "--modified", "--exclude-standard", env=index
    )
    paths = [Path(repo.root, path) for path in refused]
    # Any other cause, such as a full disk, must not look like a complete snapshot.
    if added.returncode != 1 or not paths or any(map(_is_storable, paths)):
        raise failure(arguments, added.stderr)
    return _Staged(bool(added.stdout), [path.rstrip("/") for path in refused])


def _write_snapshot(
    repo: Repo,
    base: str | None,
    index: Mapping[str, str],
    ignored: Collection[str],
    refused: list[str],
    new_submodules: bool = False,
) -> Snapshot:
    """Write the staged tree, less exposed files and nested repositories.

    This must follow every `_stage_all`: with a nested repository still in the index, the next
    `git add` would obey that repository's config.
    """
    tree = write_tree(repo, index)
    changes = tree_changes(repo, base, tree)
    exposed = [each.path for each in changes if not each.old and is_within(each.path, ignored)]
    gitlinks = [each for each in changes if _is_repo(each.new) and not _is_repo(each.old)]
    if gitlinks and new_submodules:
        declared = submodule_paths(repo, tree)
        gitlinks = [change for change in gitlinks if change.path not in declared]
    if left_out := [*exposed, *(change.path for change in gitlinks)]:
        set_entries(repo, dict.fromkeys(left_out), index)
        tree = write_tree(repo, index)
        changes = tree_changes(repo, base, tree)
    without_commit = [path for path in refused if Path(repo.root, path).is_dir()]
    return Snapshot(
        tree,
        changes,
        exposed,
        unreadable=[path for path in refused if path not in without_commit],
        nested=[*without_commit, *(change.path for change in gitlinks)],
        replaced=[change.path for change in gitlinks if change.old],
    )


def _is_repo(entry: TreeEntry | None) -> bool:
    return entry is not None and entry.mode == _SUBMODULE_MODE


def _is_storable(path: Path) -> bool:
    return path.is_symlink() or (path.is_file() and os.access(path, os.R_OK))
