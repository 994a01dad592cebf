"""Stores the work tree as a tree object, and restores it. A snapshot leaves the index alone."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Self

from gitaudit.git.config import submodule_paths
from gitaudit.git.diff import SUBMODULE_MODE, FileChange, TreeEntry, tree_changes, tree_entries
from gitaudit.git.hidden_edits import sparing_hidden_edits
from gitaudit.git.objects import object_sizes
from gitaudit.git.repo import Repo
from gitaudit.git.staging import NOTICING_EDITS, Staged, stage_all
from gitaudit.git.write import nul_list, scratch_index, set_entries, write_tree
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import with_parents
from gitaudit.util.litter import is_litter
from gitaudit.util.text import listed

# GitHub warns of a file of this size, and refuses one of twice that. History never lets go of it.
MAX_FILE_BYTES = 50_000_000


class Snapshot(NamedTuple):
    tree: str
    """Every file that is not ignored, except for litter and the paths in the fields below."""
    changes: list[FileChange]
    """How `tree` differs from the base."""
    exposed: list[str]
    """New files that were ignored earlier, and no longer are."""
    unreadable: list[str]
    """Files that git cannot read, or refuses for their name or kind."""
    nested: list[str]
    """Repositories inside this one that the base does not have as submodules."""
    replaced: list[str]
    """The paths left out of `tree` that stand where the base has a file."""
    oversized: Mapping[str, int] = MappingProxyType({})
    """The size of each file that has grown too large."""
    closed: Sequence[str] = ()
    """The paths that git had no permission to look at."""

    @property
    def unstorable(self) -> list[str]:
        """The paths whose contents git could not store."""
        return [*self.unreadable, *self.nested, *self.oversized]

    def require_readable(self) -> Self:
        """Return this snapshot, or raise if it lacks a file that it therefore cannot restore."""
        if self.unreadable:
            raise GitauditError(
                f"git cannot read {listed(self.unreadable)}",
                "Fix its permissions or its name, or ignore it in .gitignore.",
            )
        return self


def take_snapshot(
    repo: Repo,
    base: str | None,
    index: Mapping[str, str] | None = None,
    ignored: Collection[str] = (),
    *,
    new_submodules: bool = False,
    max_bytes: int | None = None,
) -> Snapshot:
    """Store the work tree, and compare it with the commit or tree `base`.

    `index` is the environment of a private index to update; the default is a copy of the user's.
    `ignored` holds files and folders to leave out even if no rule ignores them any more.
    With `new_submodules`, a nested repository is taken if .gitmodules declares it.
    A file that grows past `max_bytes` is left out.
    """
    if index is None:
        with _copied_index(repo) as copy:
            return take_snapshot(
                repo, base, copy, ignored, new_submodules=new_submodules, max_bytes=max_bytes
            )
    staged = stage_all(repo, index)
    return _write_snapshot(repo, base, index, ignored, staged, new_submodules, max_bytes)


def snapshot_if_changed(
    repo: Repo, base: str, index: Mapping[str, str], ignored: Collection[str] = ()
) -> Snapshot | None:
    """Do as `take_snapshot` with MAX_FILE_BYTES, or return None if `index` holds every file."""
    staged = stage_all(repo, index)
    if not staged.changed and not staged.refused:
        return None
    taken = _write_snapshot(repo, base, index, ignored, staged, max_bytes=MAX_FILE_BYTES)
    return None if all(map(is_litter, [*staged.changed, *staged.refused])) else taken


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
        options = ("--reset", "-u", "--no-recurse-submodules")
        repo.run(*NOTICING_EDITS, "read-tree", *options, tree, env=index)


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


def _write_snapshot(
    repo: Repo,
    base: str | None,
    index: Mapping[str, str],
    ignored: Collection[str],
    staged: Staged,
    new_submodules: bool = False,
    max_bytes: int | None = None,
) -> Snapshot:
    """Write the staged tree, less litter, exposed or oversized files, and nested repositories.

    This must follow every `stage_all`: with a nested repository still in the index, the next
    `git add` would obey that repository's config.
    """
    tree = write_tree(repo, index)
    changes = tree_changes(repo, base, tree)
    litter = [change for change in changes if change.new and is_litter(change.path)]
    others = [change for change in changes if not (change.new and is_litter(change.path))]
    exposed = [each.path for each in others if not each.old and is_within(each.path, ignored)]
    gitlinks = [each for each in others if is_repo(each.new) and not is_repo(each.old)]
    if gitlinks and new_submodules:
        declared = submodule_paths(repo, tree)
        gitlinks = [change for change in gitlinks if change.path not in declared]
    oversized = grown_beyond(repo, others, max_bytes) if max_bytes else {}
    left_out = {change.path: change.old for change in (*litter, *oversized)}
    left_out |= dict.fromkeys([*exposed, *(change.path for change in gitlinks)])
    if left_out:
        set_entries(repo, left_out, index)
        tree = write_tree(repo, index)
        changes = tree_changes(repo, base, tree)
    refused = [path for path in staged.refused if not is_litter(path)]
    without_commit = [path for path in refused if os.path.isdir(Path(repo.root, path))]
    replaced = [change.path for change in (*gitlinks, *oversized) if change.old]
    if refused:
        replaced += tree_entries(repo, tree, *refused).keys() & set(refused)
    return Snapshot(
        tree,
        changes,
        exposed,
        unreadable=[path for path in refused if path not in without_commit],
        nested=[*without_commit, *(change.path for change in gitlinks)],
        replaced=replaced,
        oversized={change.path: size for change, size in oversized.items()},
        closed=staged.closed,
    )


def grown_beyond(repo: Repo, changes: list[FileChange], limit: int) -> dict[FileChange, int]:
    """Return the changes that take a file past `limit` bytes, each with the file's size."""
    written = [(change, change.new.id) for change in changes if change.new]
    sizes = object_sizes(repo, [blob for _, blob in written]) if written else {}
    large = {change: sizes[blob] for change, blob in written if sizes.get(blob, 0) > limit}
    if old := [change.old.id for change in large if change.old]:
        sizes = object_sizes(repo, old)
    return {
        change: size
        for change, size in large.items()
        if not change.old or sizes.get(change.old.id, 0) <= limit
    }


def is_repo(entry: TreeEntry | None) -> bool:
    return entry is not None and entry.mode == SUBMODULE_MODE
