"""The work tree as the loop handles it: nothing is taken out of it before it is kept elsewhere."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from gitaudit.git.refs import update_ref
from gitaudit.git.replay import unsigned_commit
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import (
    Snapshot,
    is_within,
    reset_files,
    reset_index,
    snapshot_if_changed,
    take_snapshot,
)
from gitaudit.git.status import read_status
from gitaudit.loop.workspace.store import StateStore
from gitaudit.util.files import move_aside


def keep_tree(repo: Repo, ref: str, tree: str, parents: Sequence[str], message: str) -> str:
    """Commit `tree` at `ref`. What the ref held before stays reachable, as a last parent."""
    before = repo.objects.read(ref)
    commit = unsigned_commit(repo, tree, [*parents, *([before.id] if before else [])], message)
    update_ref(repo, ref, commit)
    return commit


class WorkTree:
    """Works through an index of its own, which neither an agent nor an editor can lock or bend."""

    def __init__(self, repo: Repo, state: StateStore) -> None:
        self.ignored: Collection[str] = frozenset()
        """The ignored files and folders that were there before the agent."""
        self._repo, self._state = repo, state
        self._index = state.folder / "index"
        self._env = {"GIT_INDEX_FILE": str(self._index)}
        self._shared_index = Path(repo.git_dir, "index")
        self._held: str | None = None
        """The tree of the last snapshot, until the loop changes the files or the index."""

    def load_index(self, ignored: Collection[str]) -> None:
        """Start from git's own index, which knows which files need not be read again."""
        self.ignored, self._held = frozenset(ignored), None
        if self._shared_index.exists():
            _copy_index(self._shared_index, self._index)
        else:
            self._index.unlink(missing_ok=True)

    def reset_index(self, commit: str) -> None:
        """Track the files of `commit`, and change none."""
        self._held = None
        reset_index(self._repo, commit, self._env)

    def snapshot(self, base: str) -> Snapshot:
        """Every file as it is now, but for ignored ones, and how that differs from `base`."""
        return self._remember(take_snapshot(self._repo, base, self._env, self.ignored))

    def keep_changes(self, base: str, ref: str) -> bool:
        """If any file changed since the last snapshot or restore, keep all of them at `ref`."""
        changed = snapshot_if_changed(self._repo, base, self._env, self.ignored)
        if not changed:
            return False
        tree = self._remember(changed).tree
        keep_tree(
            self._repo, ref, tree, [base], "Files that were in the work tree, and in no commit"
        )
        return True

    def restore(self, tree: str) -> None:
        """Make the files those of `tree`. Call `snapshot` or `rescue` first."""
        if tree != self._held:
            self._held = None
            reset_files(self._repo, tree, self._env)

    def advance(self, branch: str, old: str, new: str, reason: str) -> None:
        """Move the branch and then the files. After a crash, `finish_advance` does the rest."""
        with self._state.until_done("advance", [branch, old, new, list(self.ignored)]):
            update_ref(self._repo, f"refs/heads/{branch}", new, old, reason=reason)
            self.restore(new)
            self.save_index()

    def undo_after_crash(self, branch: str, head: str, tree: str) -> AbstractContextManager[None]:
        """For a block that may litter files which hold `tree`: after a crash, they are put back."""
        if tree != self._repo.objects.commit(head).tree:
            return nullcontext()  # the changes are the user's, and so are any that join them
        return self._state.until_done("advance", [branch, head, head, list(self.ignored)])

    def finish_advance(self, ref: str) -> bool:
        """Complete an `advance` that was cut short; say whether files were kept at `ref`."""
        if not (advance := self._state.read("advance")):
            return False
        branch, old, new, ignored = advance
        self.ignored = frozenset(ignored)
        tip, rescued = self._repo.resolve("HEAD"), False
        if tip and self._repo.branch() == branch and tip in (old, new):
            if old == new:  # a check was running, and the index may hold a repository that it made
                self.reset_index(old)
            tree = self.snapshot(old).tree
            if rescued := tree not in (self._repo.objects.commit(side).tree for side in (old, new)):
                keep_tree(self._repo, ref, tree, [old], "Files that a crash left in the work tree")
            self.advance(branch, tip, new, "recover")
        self._state.remove("advance")
        return rescued

    def save_index(self) -> None:
        """Make git's own index this one."""
        _copy_index(self._index, self._shared_index)

    def move_untracked(self, folder: str) -> list[str]:
        """Move out what no tree holds and no rule ignores, such as a repository that was made."""
        untracked = read_status(self._repo).untracked
        paths = [path for path in untracked if not is_within(path, self.ignored)]
        for path in paths:
            move_aside(Path(self._repo.root, path), Path(folder, path))
        return paths

    def _remember(self, snapshot: Snapshot) -> Snapshot:
        for change in snapshot.nested:
            if change.old:  # restoring the file that stood here would destroy the repository
                path = Path(self._repo.root, change.path)
                move_aside(path, path)
        self._held = None if snapshot.unstorable else snapshot.tree
        return snapshot


def _copy_index(source: Path, target: Path) -> None:
    # The time is copied too: by it, git tells a file that changed in the instant it was indexed.
    draft = target.with_name("gitaudit-index.new")
    shutil.copy2(source, draft)
    os.replace(draft, target)
