"""Saves git's hooks and config, and restores them after an agent that had no sandbox."""

import os
import shutil
import stat
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.util.files import changed_at, move_aside, unused_path, write_atomic

SavedFiles = dict[str, list[int | str] | None]
"""For each path, its mode and its bytes in hex or its link's target; None if it is missing."""


class GitFiles:
    """The files through which an agent could make git run its code, or skip a hook."""

    def __init__(self, repo: Repo) -> None:
        self._hooks = Path(repo.common_dir, "hooks")
        self._paths = [
            self._hooks,
            Path(repo.common_dir, "config"),
            Path(repo.common_dir, "info/attributes"),
            Path(repo.common_dir, "info/exclude"),
            Path(repo.git_dir, "config.worktree"),
        ]
        if (gitfile := Path(repo.root, ".git")).is_file():  # in a linked work tree
            self._paths.append(gitfile)

    def save(self) -> SavedFiles:
        hooks = [path for path in self._hooks.rglob("*") if path.suffix != ".sample"]
        return {str(path): _read(path) for path in [*self._paths, *hooks]}

    def restore(self, saved: SavedFiles, backup: str, until: float = float("inf")) -> list[str]:
        """Undo the changes made up to the time `until`, and return the restored paths.

        Each file that is replaced is moved to the folder `backup`.
        """
        restored = []
        # Twice, because a folder that was replaced hides what belongs inside it.
        for _ in range(2):
            for name in sorted(saved.keys() | self.save().keys()):
                path = Path(name)
                if _read(path) != saved.get(name) and changed_at(path) <= until:
                    _replace(path, saved.get(name), Path(backup, path.name))
                    restored.append(os.path.relpath(path, self._hooks.parent))
            if not restored:
                break
        return list(dict.fromkeys(restored))


def _read(path: Path) -> list[int | str] | None:
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return [mode, os.readlink(path)]
    return [mode, path.read_bytes().hex() if stat.S_ISREG(mode) else ""]


def _replace(path: Path, saved: list[int | str] | None, backup: Path) -> None:
    mode = int(saved[0]) if saved else 0
    if os.path.lexists(path) and not (stat.S_ISDIR(mode) and stat.S_ISDIR(path.lstat().st_mode)):
        if stat.S_ISREG(mode) and stat.S_ISREG(path.lstat().st_mode):
            shutil.copy(path, unused_path(backup))  # git's config must never be missing
        else:
            move_aside(path, backup)
    if not saved:
        return
    content = str(saved[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(mode):
        path.symlink_to(content)
        return
    if stat.S_ISDIR(mode):
        path.mkdir(exist_ok=True)
    else:
        write_atomic(path, bytes.fromhex(content))
    path.chmod(stat.S_IMODE(mode))
