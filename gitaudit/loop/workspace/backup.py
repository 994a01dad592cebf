"""Saves the user's files that git does not hold, and puts back those that a run destroys.

Those are ignored files, and hidden edits. An ignored file that is overwritten stays so, and its
old version is kept: the change may be the task's own, or that of a database which is running.
"""

import filecmp
import os
import re
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from gitaudit.git.diff import TreeEntry, tree_entries
from gitaudit.git.hidden_edits import hidden_edits
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import is_within
from gitaudit.git.submodules import all_submodules
from gitaudit.leaks.known import remember_originals
from gitaudit.loop.workspace import ignored_files
from gitaudit.loop.workspace.backup_folder import BackupFolder, prune_backups
from gitaudit.loop.workspace.permissions import is_direct, make_parents_writable
from gitaudit.loop.workspace.store import BACKUP, StateStore
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import move_aside, unused_path
from gitaudit.util.globs import with_parents
from gitaudit.util.text import format_size, listed
from gitaudit.util.times import iso_utc

# SQLite and git delete these themselves. Put back alone, they would corrupt what they belong to.
_PART_OF = re.compile(r"(.*)-(?:wal|shm|journal)|((?:.*?/)?\.git)/.*", re.DOTALL)

# Programs rewrite these all day, so a change to one is nothing to look into.
_ROUTINE = re.compile(r"(?:^|/)(?:logs?|\.idea)/|\.log$|(?:^|/)_version\.py$")

_NOTES = {
    "deleted": "Put back what the run had deleted, and git does not hold: {paths}. "
    "That is the copy from {when}, without any later edit.",
    "replaced": "Put back your {paths}, from {when}. "
    "What the run had put there is in {replacements}.",
    "changed": "The run changed {paths}, which git ignores. What was there is in {originals}.",
    "tracked": "A commit replaced your {paths}. What was there is in {originals}.",
    "blocked": "Could not put back {paths}. What was there is in {originals}.",
    "lost": "The run deleted {paths}, of which there was no copy.",
}


@dataclass
class _Manifest:
    """The contents of backup.json."""

    folder: str
    files: dict[str, list[int]] = field(default_factory=dict)
    """For each saved path, its `_signature` when it last equalled its copy."""
    hidden: list[str] = field(default_factory=list)
    unsaved: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """The paths whose first version is among the folder's originals."""
    copied_again: dict[str, str] = field(default_factory=dict)
    """When each path that changed during the run was last copied."""


class Backup:
    """Lasts from `save` to `close`. All its state is on disk, so it outlasts a crash."""

    def __init__(self, repo: Repo, store: StateStore) -> None:
        self.not_restored: set[str] = set()
        """What `put_back` has found overwritten or lost, until the caller clears it."""
        self._repo = repo
        self._store = store

    def save(self, run: str) -> list[str]:
        """Copy the files, and return notes that name any which are not saved."""
        notes = self.close()
        root = self._repo.root
        hidden = [file.path for file in hidden_edits(self._repo)]
        ignored = ignored_files.list_ignored(self._repo)
        for path, submodule in all_submodules(self._repo):
            if submodule:
                ignored += [f"{path}/{below}" for below in ignored_files.list_ignored(submodule)]
        if not ignored and not hidden:
            return notes
        try:
            folder = BackupFolder.create(run, self._store.path(BACKUP))
        except OSError as error:
            return [*notes, f"Could not save {listed([*hidden, *ignored])}: {error}."]
        manifest = _Manifest(str(folder.path), hidden=hidden)
        self._store.write(BACKUP, asdict(manifest))
        room = min(ignored_files.MAX_BYTES, shutil.disk_usage(folder.path).free // 2)
        chosen = ignored_files.choose_files(root, ignored, room)
        for path in sorted([*hidden, *chosen.paths]):
            try:
                signature = _signature(Path(root, path))
                _copy(Path(root, path), folder.copies / path)
                manifest.files[path] = signature
            except OSError:
                manifest.unsaved.append(path)
        if manifest.unsaved:
            notes.append(f"Could not save {listed(manifest.unsaved)}, which git does not hold.")
        if chosen.too_large:
            notes.append(
                f"Too large to save, so lost if the agent deletes them: {listed(chosen.too_large)}"
                f". A run saves {ignored_files.MAX_FILES:,} ignored files, up to "
                f"{format_size(ignored_files.MAX_FILE_BYTES)} each and {format_size(room)} in all."
                " `gitaudit run --worktree` keeps an agent away from yours."
            )
        manifest.unsaved += chosen.too_large
        self._store.write(BACKUP, asdict(manifest))
        return notes

    def changed_hidden_edits(self) -> list[str]:
        """Return the files with the user's hidden edits that are no longer as the user had them."""
        if not (stored := self._store.read(BACKUP)):
            return []
        repair = _Repair(self._repo, _Manifest(**stored))
        return [
            path for path in stored["hidden"] if path in stored["files"] and repair.differs(path)
        ]

    def put_back(
        self, undo: Collection[str] = (), until: float = float("inf"), *, settle: bool = True
    ) -> list[str]:
        """Put back deleted files and hidden edits, keep what was overwritten, and return notes.

        The paths in `undo` are put back even if something else is there. A hidden edit that changed
        after the time `until` is the user's, and stays. Without `settle`, an ignored file that is
        overwritten or cannot be put back is left for a later call.
        """
        if not (stored := self._store.read(BACKUP)):
            return []
        repair = _Repair(self._repo, _Manifest(**stored))
        notes = repair.run(undo, until, settle)
        self.not_restored.update(repair.not_restored())
        if repair.manifest_changed:
            self._store.write(BACKUP, vars(repair.manifest))
        return notes

    def close(self, until: float = float("inf")) -> list[str]:
        """Do as `put_back`, and delete the copies that are no longer needed."""
        if not (stored := self._store.read(BACKUP)):
            return []
        notes = self.put_back(until=until)
        self._store.remove(BACKUP)
        BackupFolder(stored["folder"]).close()
        return notes + prune_backups()


@contextmanager
def backed_up(repo: Repo, run: str, tell: Callable[[str], None]) -> Iterator[None]:
    """Save the files for the length of a block, and `tell` what had to be put back.

    An error from the block says that too.
    """
    backup = Backup(repo, StateStore(repo.git_dir))
    notes = backup.close()  # after a crash
    backup.save(run)
    try:
        yield
    except GitauditError as error:
        error.hint = "\n".join([*notes, *backup.close(), error.hint]).strip()
        raise
    finally:
        for note in (*notes, *backup.close()):
            tell(note)


class _Repair:
    """One comparison of the work tree with the backup. It reads only files whose times changed."""

    def __init__(self, repo: Repo, manifest: _Manifest) -> None:
        self.manifest = manifest
        self.manifest_changed = False
        self._repo = repo
        self._root = Path(repo.root)
        self._folder = BackupFolder(manifest.folder)
        self._done: dict[str, list[str]] = defaultdict(list)
        self._time = iso_utc(time.time())

    def run(self, undo: Collection[str], until: float, settle: bool) -> list[str]:
        manifest = self.manifest
        suspects = [path for path, was in manifest.files.items() if self._now(path) != was]
        if unseen := [path for path in suspects if not self._now(path)]:
            make_parents_writable(self._repo.root, unseen)
        missing = {path for path in unseen if not self._now(path)}
        saved = set(manifest.files)
        for path in suspects:
            self.manifest_changed = True
            whole = part[1] or part[2] if (part := _PART_OF.fullmatch(path)) else None
            try:
                if path in self._committed and path not in manifest.hidden:
                    self._leave_to_git(path)
                elif not self.differs(path):
                    manifest.files[path] = self._now(path)
                elif path in missing and whole in saved and whole not in missing:
                    self._keep_original(path)
                    del manifest.files[path]
                elif path in missing or is_within(path, undo) or self._is_hidden(path, until):
                    self._put_back(path)
                elif settle:
                    self._accept_change(path)
            except OSError:
                if settle:
                    self._note_kept("blocked", path)
        if lost := [path for path in manifest.unsaved if not self._now(path)]:
            self._done["lost"] = lost
            manifest.unsaved = [path for path in manifest.unsaved if path not in lost]
            self.manifest_changed = True
        return self._notes()

    def not_restored(self) -> list[str]:
        """Return the files that `run` left other than the user had them, routine ones aside."""
        kinds = ("changed", "tracked", "blocked", "lost")
        paths = [path for kind in kinds for path in _outermost(self._done.get(kind, []))]
        return [path for path in paths if not _ROUTINE.search(path)]

    def differs(self, path: str) -> bool:
        now = self._now(path)
        was = self.manifest.files[path]
        if now == was:
            return False
        if not now or stat.S_IFMT(now[0]) != stat.S_IFMT(was[0]):
            return True
        file = self._root / path
        copy = self._folder.copies / path
        try:
            if not is_direct(self._repo.root, path):
                return True
            if file.is_symlink():
                return file.readlink() != copy.readlink()
            filecmp.clear_cache()
            return not file.is_dir() and not filecmp.cmp(file, copy, shallow=False)
        except OSError:
            return True

    @cached_property
    def _committed(self) -> dict[str, TreeEntry]:
        return tree_entries(self._repo, "HEAD") if self._repo.resolve("HEAD") else {}

    def _leave_to_git(self, path: str) -> None:
        """Stop watching a path that a commit has made tracked."""
        if self.differs(path):
            self._note_kept("tracked", path)
        del self.manifest.files[path]

    def _now(self, path: str) -> list[int]:
        try:
            return _signature(f"{self._root}/{path}")
        except OSError:
            return []

    def _is_hidden(self, path: str, until: float) -> bool:
        return path in self.manifest.hidden and (self._root / path).lstat().st_ctime <= until

    def _put_back(self, path: str) -> None:
        """Write the copy to `path`, and raise if something stands in the place of its folder."""
        file = self._root / path
        copy = self._folder.copies / path
        if not os.path.lexists(copy):
            del self.manifest.files[path]
            self._done["lost"].append(path)
            return
        parents = (self._root / parent for parent in with_parents(path)[:-1])
        if any(each.is_symlink() or (each.exists() and not each.is_dir()) for each in parents):
            raise NotADirectoryError(path)
        make_parents_writable(self._repo.root, [path])
        replaces = os.path.lexists(file)
        if replaces:
            move_aside(file, self._folder.replacements / path)
        _copy(copy, file)
        if stat.S_ISDIR(mode := self.manifest.files[path][0]):
            file.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
        self.manifest.files[path] = self._now(path)
        self._done["replaced" if replaces else "deleted"].append(path)

    def _accept_change(self, path: str) -> None:
        """Keep the original, and save the new version in case that is deleted later."""
        if not is_direct(self._repo.root, path):
            raise NotADirectoryError(path)
        self._note_kept("changed", path)
        now = self._now(path)
        was = self.manifest.files[path]
        is_same_kind = stat.S_IFMT(now[0]) == stat.S_IFMT(was[0])
        if is_same_kind and now[1] <= ignored_files.MAX_FILE_BYTES:
            _copy(self._root / path, self._folder.copies / path)
            self.manifest.files[path] = now
            self.manifest.copied_again[path] = self._time

    def _note_kept(self, kind: str, path: str) -> None:
        if self._keep_original(path):
            self._done[kind].append(path)

    def _keep_original(self, path: str) -> bool:
        """Keep the copy beyond the run's end; return False if that was done before."""
        copy = self._folder.copies / path
        if path in self.manifest.kept or not os.path.lexists(copy):
            return False
        original = self._folder.originals / path
        if stat.S_ISDIR(copy.lstat().st_mode):
            original.mkdir(parents=True, exist_ok=True)
        else:  # a second name takes no room, so this works on a full disk
            os.link(copy, unused_path(original), follow_symlinks=False)
        self.manifest.kept.append(path)
        remember_originals(self._repo, self._folder.originals)
        return True

    def _notes(self) -> list[str]:
        notes = []
        for kind, paths in self._done.items():
            notes.append(
                _NOTES[kind].format(
                    paths=listed(_outermost(paths)),
                    when=self._when_copied(paths),
                    originals=_from_home(self._folder.originals),
                    replacements=_from_home(self._folder.replacements),
                )
            )
        return notes

    def _when_copied(self, paths: list[str]) -> str:
        again = self.manifest.copied_again
        later = [f"{path} from {again[path]}" for path in paths if path in again]
        if len(paths) == len(later) == 1:
            return again[paths[0]]
        return "the run's start" + (f" (but {listed(later)})" if later else "")


def _outermost(paths: list[str]) -> list[str]:
    named = set(paths)
    return [path for path in paths if named.isdisjoint(with_parents(path)[:-1])]


def _from_home(path: Path) -> Path:
    """Return the path with `~` for the home folder, since notes go into the shared log."""
    home = Path.home()
    return "~" / path.relative_to(home) if path.is_relative_to(home) else path


def _signature(path: str | Path) -> list[int]:
    """Return a path's mode, size and times. What a folder holds is no part of the folder's."""
    found = os.lstat(path)
    if stat.S_ISDIR(found.st_mode):
        return [found.st_mode, 0]
    return [found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _copy(source: Path, target: Path) -> None:
    """Copy a file or a link in one step, or make an empty folder for a folder."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISDIR(source.lstat().st_mode):
        target.mkdir(exist_ok=True)
        return
    draft = Path(unused_path(target.with_name(".gitaudit-copy")))
    try:
        shutil.copy2(source, draft, follow_symlinks=False)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
