"""Where backups are: `~/.local/state/gitaudit/saved/RUN/`, owner-only and bounded in size."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from gitaudit.util.files import saved_files_folder
from gitaudit.util.text import counted, format_size

MAX_KEPT_BYTES = 2_000_000_000
_SMALL_BYTES = 1_000_000
_BLOCK_BYTES = 4096
_MANIFEST_LINK = "manifest"


class BackupFolder:
    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.copies = self.path / "copies"
        """The files as last seen, until the run ends."""
        self.originals = self.path / "before"
        """The files that were overwritten, as they were before the run."""
        self.replacements = self.path / "replaced"
        """What stood in a file's place when it was put back."""

    @classmethod
    def create(cls, run: str, manifest: Path) -> "BackupFolder":
        """Make a run's folder. Nothing in it is pruned while the file `manifest` exists."""
        top = Path(saved_files_folder())
        top.mkdir(0o700, parents=True, exist_ok=True)
        top.chmod(0o700)
        # Runs of other repositories, and `gitaudit commit --run`, can share a name.
        folder = cls(tempfile.mkdtemp(prefix=f"{run}-", dir=top))
        (folder.path / _MANIFEST_LINK).symlink_to(manifest)
        return folder

    def close(self) -> None:
        """Delete the copies, and the folder too if it then holds nothing."""
        shutil.rmtree(self.copies, ignore_errors=True)
        with suppress(OSError):
            (self.path / _MANIFEST_LINK).unlink()
            self.path.rmdir()


def prune_backups() -> list[str]:
    """Delete what ended runs keep beyond MAX_KEPT_BYTES, and return a note if there was any.

    The oldest go first, but every large file before any small one: no database crowds out a .env.
    """
    top = Path(saved_files_folder())
    ended = [folder for folder in top.glob("*") if not (folder / _MANIFEST_LINK).exists()]
    files = []
    for parent, _, names in (found for folder in ended for found in os.walk(folder)):
        for name in names:
            with suppress(OSError):  # another run is pruning too
                found = os.lstat(path := os.path.join(parent, name))
                size = max(found.st_size, _BLOCK_BYTES)
                files.append((size <= _SMALL_BYTES, found.st_ctime, size, path))
    excess = sum(size for _, _, size, _ in files) - MAX_KEPT_BYTES
    deleted = 0
    for _, _, size, path in sorted(files):
        if excess <= 0:
            break
        excess -= size
        deleted += 1
        with suppress(OSError):
            os.unlink(path)
            os.removedirs(os.path.dirname(path))
    if not deleted:
        return []
    old = counted(deleted, "old copy", "old copies")
    return [f"Deleted {old} in {top}, to keep it under {format_size(MAX_KEPT_BYTES)}."]
