"""The work tree as the loop handles it: nothing is taken out of it before it is kept elsewhere."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.diff import Entry, FileChange, tree_changes
from gitaudit.git.hidden_edits import sparing_hidden_edits
from gitaudit.git.replay import side_commit
from gitaudit.git.repo import Repo, failure
from gitaudit.git.status import read_status
from gitaudit.git.write import set_entries
from gitaudit.loop.workspace.state import State
from gitaudit.util.files import move_aside
from gitaudit.util.globs import with_parents

_SUBMODULE = "160000"


class Snapshot(NamedTuple):
    tree: str
    changes: list[FileChange]
    exposed: list[str]
    """Files that were the user's and ignored, and no longer are ignored. `tree` has none."""
    unstorable: list[str]
    """What git could not take: a repository inside this one, or a file that it cannot read."""


def keep(repo: Repo, ref: str, tree: str, parents: Sequence[str], message: str) -> str:
    """Commit `tree` at `ref`. What the ref held before stays reachable, as a last parent."""
    before = repo.objects.read(ref)
    commit = side_commit(repo, tree, [*parents, *([before.id] if before else [])], message)
    repo.run("update-ref", ref, commit)
    return commit


class WorkTree:
    """Works through an index of its own, which neither an agent nor an editor can lock or bend."""

    def __init__(self, repo: Repo, state: State) -> None:
        self.ignored: Collection[str] = frozenset()
        """The ignored files and folders that were there before the agent."""
        self._repo, self._state = repo, state
        self._index = state.folder / "index"
        self._env = {"GIT_INDEX_FILE": str(self._index)}
        self._shared_index = Path(repo.git_dir, "index")
        self._held: str | None = None
        """The tree of the last snapshot, until the loop changes the files or the index."""

    def take_over(self, ignored: Collection[str]) -> None:
        """Start from git's own index, which knows which files need not be read again."""
        self.ignored, self._held = frozenset(ignored), None
        if self._shared_index.exists():
            _copy_index(self._shared_index, self._index)
        else:
            self._index.unlink(missing_ok=True)

    def track(self, commit: str) -> None:
        """Track the files of `commit`, and change none."""
        self._held = None
        self._repo.run("read-tree", "--reset", commit, env=self._env)

    def snapshot(self, base: str) -> Snapshot:
        """Every file as it is now, but for ignored ones, and how that differs from `base`."""
        _, refused = self._add_all()
        return self._write_tree(base, refused)

    def rescue(self, base: str, ref: str) -> bool:
        """If any file changed since the last snapshot or restore, keep all of them at `ref`."""
        changed, refused = self._add_all()
        if not changed and not refused:
            return False
        tree = self._write_tree(base, refused).tree
        keep(self._repo, ref, tree, [base], "Files that were in the work tree, and in no commit")
        return True

    def restore(self, tree: str) -> None:
        """Make the files those of `tree`. Call `snapshot` or `rescue` first."""
        if tree != self._held:
            self._held = None
            options = ("--reset", "-u", "--no-recurse-submodules")
            with sparing_hidden_edits(self._repo, tree, self._env):
                self._repo.run("read-tree", *options, tree, env=self._env)

    def advance(self, branch: str, old: str, new: str, reason: str) -> None:
        """Move the branch and then the files. After a crash, `finish_advance` does the rest."""
        with self._state.until_done("advance", [branch, old, new, list(self.ignored)]):
            self._repo.run(
                "update-ref", "-m", f"gitaudit: {reason}", f"refs/heads/{branch}", new, old
            )
            self.restore(new)
            self.hand_back()

    def borrowed(self, branch: str, head: str, tree: str) -> AbstractContextManager[None]:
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
                self.track(old)
            tree = self.snapshot(old).tree
            if rescued := tree not in (self._repo.objects.commit(side).tree for side in (old, new)):
                keep(self._repo, ref, tree, [old], "Files that a crash left in the work tree")
            self.advance(branch, tip, new, "recover")
        self._state.remove("advance")
        return rescued

    def hand_back(self) -> None:
        """Make git's own index this one."""
        _copy_index(self._index, self._shared_index)

    def move_untracked(self, folder: str) -> list[str]:
        """Move out what no tree holds and no rule ignores, such as a repository that was made."""
        paths = [path for path in read_status(self._repo).untracked if not self._was_ignored(path)]
        for path in paths:
            move_aside(Path(self._repo.root, path), Path(folder, path))
        return paths

    def _was_ignored(self, path: str) -> bool:
        return any(part in self.ignored for part in with_parents(path))

    def _write_tree(self, base: str, refused: list[str]) -> Snapshot:
        """Follows each `_add_all`: a second would obey the config of a repository that it took."""
        tree = self._repo.text("write-tree", env=self._env)
        changes = tree_changes(self._repo, base, tree)
        exposed = [each.path for each in changes if not each.old and self._was_ignored(each.path)]
        nested = [each for each in changes if _is_repo(each.new) and not _is_repo(each.old)]
        for change in nested:
            if change.old:  # to bring back the file that stood here would destroy the repository
                move_aside(Path(self._repo.root, change.path), Path(self._repo.root, change.path))
        unstorable = [*refused, *(change.path for change in nested)]
        if exposed or nested:
            left_out = [*exposed, *(change.path for change in nested)]
            set_entries(self._repo, dict.fromkeys(left_out), self._env)
            tree = self._repo.text("write-tree", env=self._env)
            changes = tree_changes(self._repo, base, tree)
        self._held = None if unstorable else tree
        return Snapshot(tree, changes, exposed, unstorable)

    def _add_all(self) -> tuple[bool, list[str]]:
        """Whether the index changed, and what git refused."""
        arguments = ("add", "--all", "--verbose", "--ignore-errors", "--no-warn-embedded-repo")
        added = self._repo.attempt(*arguments, env=self._env)
        if not added.returncode:
            return bool(added.stdout), []
        refused = self._repo.paths(
            "ls-files", "-z", "--others", "--modified", "--exclude-standard", env=self._env
        )
        paths = [Path(self._repo.root, path) for path in refused]
        # Any other cause, such as a full disk, must not pass for a snapshot that is whole.
        if added.returncode != 1 or not paths or any(map(_is_storable, paths)):
            raise failure(arguments, added.stderr)
        return bool(added.stdout), [path.rstrip("/") for path in refused]


def _is_repo(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == _SUBMODULE


def _is_storable(path: Path) -> bool:
    return path.is_symlink() or (path.is_file() and os.access(path, os.R_OK))


def _copy_index(source: Path, target: Path) -> None:
    # The time is copied too: by it, git tells a file that changed in the instant it was indexed.
    draft = target.with_name("gitaudit-index.new")
    shutil.copy2(source, draft)
    os.replace(draft, target)
