"""The work tree as the loop handles it: nothing is taken out of it before it is kept elsewhere."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from gitaudit.errors import GitauditError
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.replay import side_commit
from gitaudit.git.repo import Repo, failure
from gitaudit.git.write import set_entries
from gitaudit.globs import with_parents
from gitaudit.loop.state import State

_SUBMODULE = "160000"
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class Status(NamedTuple):
    head: str | None
    branch: str | None
    dirty: tuple[str, ...]
    untracked: tuple[str, ...]
    """A part of `dirty`."""
    ignored: tuple[str, ...]


class Snapshot(NamedTuple):
    tree: str
    changes: list[FileChange]
    exposed: list[str]
    """Files that were the user's and ignored, and no longer are ignored. `tree` has none."""
    unstorable: list[str]
    """What git could not take: a repository inside this one, or a file that it cannot read."""


def read_status(repo: Repo) -> Status:
    facts: dict[str, str] = {}
    paths: dict[str, list[str]] = {kind: [] for kind in _FIELDS_BEFORE_PATH}
    for line in repo.paths(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"),
    ):
        if line[0] == "#":
            name, _, facts[name] = line[2:].partition(" ")
        else:
            paths[line[0]].append(line.split(" ", _FIELDS_BEFORE_PATH[line[0]])[-1].rstrip("/"))
    return Status(
        head=None if facts["branch.oid"] == "(initial)" else facts["branch.oid"],
        branch=None if facts["branch.head"] == "(detached)" else facts["branch.head"],
        dirty=tuple(dict.fromkeys([*paths["1"], *paths["u"], *paths["?"]])),
        untracked=tuple(paths["?"]),
        ignored=tuple(paths["!"]),
    )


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

    def take_over(self, ignored: Collection[str]) -> None:
        """Start from git's own index, which knows which files need not be read again."""
        self.ignored = frozenset(ignored)
        if self._shared_index.exists():
            _copy_index(self._shared_index, self._index)
        else:
            self._index.unlink(missing_ok=True)

    def track(self, commit: str) -> None:
        """Track the files of `commit`, and change none."""
        self._repo.run("read-tree", "--reset", commit, env=self._env)

    def snapshot(self, base: str) -> Snapshot:
        """Every file as it is now, but for ignored ones, and how that differs from `base`."""
        unstorable = self._add_all()[1]
        tree = self._repo.text("write-tree", env=self._env)
        changes = tree_changes(self._repo, base, tree)
        new = [change for change in changes if not change.old and change.new]
        exposed = [change.path for change in new if self._was_ignored(change.path)]
        nested = [change.path for change in new if change.new and change.new.mode == _SUBMODULE]
        if left_out := dict.fromkeys([*exposed, *nested]):
            set_entries(self._repo, left_out, self._env)
            tree = self._repo.text("write-tree", env=self._env)
            changes = [change for change in changes if change.path not in left_out]
        return Snapshot(tree, changes, exposed, [*unstorable, *nested])

    def rescue(self, base: str, ref: str) -> bool:
        """If any file changed since the last snapshot or restore, keep all of them at `ref`."""
        if not any(self._add_all()):
            return False
        tree = self.snapshot(base).tree
        keep(self._repo, ref, tree, [base], "Files that were in the work tree, and in no commit")
        return True

    def restore(self, tree: str) -> None:
        """Make the files those of `tree`. Call `snapshot` or `rescue` first."""
        self._repo.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree, env=self._env)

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
            source, target = Path(self._repo.root, path), Path(folder, path)
            while os.path.lexists(target):
                target = target.with_name(f"{target.name}~")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
        return paths

    def _was_ignored(self, path: str) -> bool:
        return any(part in self.ignored for part in with_parents(path))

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


def dirty_error(root: str, paths: Sequence[str]) -> GitauditError:
    more = f"\n  and {len(paths) - 10:,} more" if len(paths) > 10 else ""
    return GitauditError(
        f"{root} has changes that are not committed:"
        + "".join(f"\n  {path}" for path in paths[:10])
        + more,
        "Commit or stash them, or leave them alone with `gitaudit run --worktree`.",
    )


def _is_storable(path: Path) -> bool:
    return path.is_symlink() or (path.is_file() and os.access(path, os.R_OK))


def _copy_index(source: Path, target: Path) -> None:
    # The time is copied too: by it, git tells a file that changed in the instant it was indexed.
    draft = target.with_name("gitaudit-index.new")
    shutil.copy2(source, draft)
    os.replace(draft, target)
