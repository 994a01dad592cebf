"""Snapshots and restores a run's work tree. No file is removed before it is kept elsewhere."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.config import is_true
from gitaudit.git.diff import tree_changes
from gitaudit.git.hidden_edits import Marks, hidden_changes, set_marks, unedited_marks
from gitaudit.git.operations import operation_under_way
from gitaudit.git.refs import update_ref
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import (
    MAX_FILE_BYTES,
    Snapshot,
    check_out,
    is_repo,
    is_within,
    reset_files,
    reset_index,
    snapshot_if_changed,
    take_snapshot,
)
from gitaudit.git.status import read_status
from gitaudit.git.submodules import bring_back_submodule, check_out_submodule
from gitaudit.git.write import write_tree
from gitaudit.loop.workspace.permissions import make_accessible, make_parents_writable
from gitaudit.loop.workspace.store import ADVANCE, MARKS, StateStore
from gitaudit.util.files import changed_at, move_aside


class _Advance(NamedTuple):
    """The contents of advance.json. `old` equals `new` while the checks run before any work."""

    branch: str
    old: str
    new: str
    ignored: list[str]


def keep_tree(repo: Repo, ref: str, tree: str, parents: Sequence[str], message: str) -> str:
    """Commit `tree` at `ref`, and return the commit. The ref's old commit is its last parent."""
    if previous := repo.objects.read(ref):
        parents = [*parents, previous.id]
    commit = unsigned_commit(repo, tree, parents, message)
    update_ref(repo, ref, commit)
    return commit


class WorkTree:
    """Works through a private index, which neither an agent nor an editor locks or changes."""

    def __init__(self, repo: Repo, store: StateStore) -> None:
        self.ignored: Collection[str] = frozenset()
        """The ignored files and folders that were there before the agent ran."""
        self._repo = repo
        self._store = store
        self._private_index = store.folder / "index"
        self._git_index = Path(repo.git_dir, "index")
        self._env = {"GIT_INDEX_FILE": str(self._private_index)}
        self._snapshot_tree: str | None = None
        """The tree of the last snapshot, until the loop changes the files or the index."""
        self._unstorable: list[str] = []
        """The paths that git could not store in that tree."""

    def load_index(self, ignored: Collection[str]) -> None:
        """Copy git's index to the private one, so that unchanged files are not read again.

        Marks such as assume-unchanged are left out unless they hide an edit of the user's, so that
        a snapshot sees the agent's.
        """
        self.ignored = frozenset(ignored)
        self._snapshot_tree = None
        marks = unedited_marks(self._repo)
        self._store.write(MARKS, marks)
        if self._git_index.exists():
            self._copy_index(self._git_index, self._private_index, marked=False)
        else:
            self._private_index.unlink(missing_ok=True)

    def save_index(self) -> None:
        """Replace git's index with the private one."""
        self._copy_index(self._private_index, self._git_index, marked=True)

    def reset_index(self, commit: str) -> None:
        """Make the private index hold the tree of `commit`, and change no file."""
        self._snapshot_tree = None
        reset_index(self._repo, commit, self._env)

    def snapshot(self, base: str) -> Snapshot:
        """Store every file that is not ignored, and compare the result with `base`."""
        taken = self._take_snapshot(base)
        if make_accessible(self._repo.root, [*taken.closed, *taken.unreadable], self._loaded_at):
            taken = self._take_snapshot(base)
        return self._remember(taken)

    def hidden_changes(self) -> list[str]:
        """Return the files that differ from their commit, and that a snapshot overlooks."""
        return hidden_changes(self._repo, self._env)

    def keep_changes(self, base: str, ref: str) -> bool:
        """Keep the files at `ref` if any changed since the last snapshot or restore; say if so."""
        changed = snapshot_if_changed(self._repo, base, self._env, self.ignored)
        if not changed:
            return False
        before = (self._snapshot_tree, self._unstorable)
        tree = self._remember(changed).tree
        if (tree, self._unstorable) == before:  # git saw again only what that snapshot left out
            return False
        message = "Files that were in the work tree, and in no commit"
        keep_tree(self._repo, ref, tree, [base], message)
        return True

    def restore(self, tree: str) -> None:
        """Make the files those of `tree`. Call `snapshot` or `keep_changes` first."""
        known = None if self._unstorable else self._snapshot_tree
        if tree == known:
            return
        repo = self._repo
        changes = tree_changes(repo, known or write_tree(repo, self._env), tree)
        self._snapshot_tree = None
        make_parents_writable(repo.root, [change.path for change in changes])
        reset_files(repo, tree, self._env)
        for change in changes:
            if change.new and is_repo(change.new) and is_repo(change.old):
                check_out_submodule(repo, change.path, change.new.id)
            elif is_repo(change.new):
                bring_back_submodule(repo, change.path, self._env)
        if self._is_sparse:  # git writes nothing outside the cone, yet the checks need all the work
            work = {change.path: change.new for change in tree_changes(repo, "HEAD", tree)}
            check_out(repo, {path: entry for path, entry in work.items() if entry})

    def advance(self, branch: str, old: str, new: str, reason: str) -> None:
        """Move the branch from `old` to `new`, and then the files."""
        with self.advancing(branch, old, new):
            update_ref(self._repo, f"refs/heads/{branch}", new, old, reason=reason)

    @contextmanager
    def advancing(self, branch: str, old: str, new: str) -> Iterator[None]:
        """Update the files after a block that moves the branch from `old` to `new`.

        After a crash, `finish_advance` does the rest.
        """
        with self._store.until_done(ADVANCE, _Advance(branch, old, new, list(self.ignored))):
            yield
            self.restore(new)
            self.save_index()

    def undo_after_crash(self, branch: str, head: str, tree: str) -> AbstractContextManager[None]:
        """Have the next run restore the files to `head`, should this one crash in the block.

        `tree` is what the files hold now. If the user has uncommitted changes, nothing is undone.
        """
        if tree != self._repo.objects.commit(head).tree:
            return nullcontext()
        return self._store.until_done(ADVANCE, _Advance(branch, head, head, list(self.ignored)))

    def finish_advance(self, ref: str) -> bool:
        """Complete an `advance` that a crash cut short; return whether files were kept at `ref`."""
        if not (stored := self._store.read(ADVANCE)):
            return False
        branch, old, new, ignored = stored
        self.ignored = frozenset(ignored)
        tip = self._repo.resolve("HEAD")
        has_other_files = False
        is_as_left = self._repo.branch() == branch and not operation_under_way(self._repo)
        if tip and is_as_left and tip in (old, new):
            if old == new:  # a check was running, and the index may hold a repository that it made
                self.reset_index(old)
            tree = self.snapshot(old).tree
            committed = [self._repo.objects.commit(commit).tree for commit in (old, new)]
            has_other_files = tree not in committed
            if has_other_files:
                keep_tree(self._repo, ref, tree, [old], "Files that a crash left in the work tree")
            self.advance(branch, tip, new, "recover")
        self._store.remove(ADVANCE)
        return has_other_files

    def move_untracked(self, folder: str) -> list[str]:
        """Move every untracked path, such as a nested repository, to `folder`; return the paths."""
        untracked = read_status(self._repo).untracked
        paths = [path for path in untracked if not self._is_users(path)]
        make_parents_writable(self._repo.root, [f"{path}/" for path in paths])
        for path in paths:
            move_aside(Path(self._repo.root, path), Path(folder, path))
        return paths

    @cached_property
    def _is_sparse(self) -> bool:
        return is_true(self._repo, "core.sparseCheckout")

    @property
    def _loaded_at(self) -> float:
        """When the index was last loaded. What has changed since is the run's doing."""
        return changed_at(self._store.path(MARKS))

    def _is_users(self, path: str) -> bool:
        """Return whether `path` was ignored, and is not a new file in an ignored folder's place."""
        is_new = path in self.ignored and changed_at(Path(self._repo.root, path)) > self._loaded_at
        return is_within(path, self.ignored) and not is_new

    def _take_snapshot(self, base: str) -> Snapshot:
        return take_snapshot(self._repo, base, self._env, self.ignored, max_bytes=MAX_FILE_BYTES)

    def _copy_index(self, source: Path, target: Path, *, marked: bool) -> None:
        # The time is copied too: git needs it to notice a file that changed just as it was indexed.
        draft = target.with_name("gitaudit-index.new")
        shutil.copy2(source, draft)
        if marks := self._store.read(MARKS):
            draft.with_name(f"{draft.name}.lock").unlink(missing_ok=True)  # left by a crash
            set_marks(self._repo, Marks(*marks), {"GIT_INDEX_FILE": str(draft)}, on=marked)
        os.replace(draft, target)

    def _remember(self, snapshot: Snapshot) -> Snapshot:
        make_parents_writable(self._repo.root, snapshot.replaced)
        for path in snapshot.replaced:
            # Rename it, or restoring the file that stood there would destroy it.
            move_aside(Path(self._repo.root, path), Path(self._repo.root, path))
        self._snapshot_tree = snapshot.tree
        self._unstorable = snapshot.unstorable
        return snapshot
