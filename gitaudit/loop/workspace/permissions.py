"""Gives the owner back the access that a command took away, which git does not record anyway."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from gitaudit.util.globs import with_parents


def make_parents_writable(root: str, paths: Iterable[str]) -> None:
    """Let the owner change `root`, and every folder between it and each of `paths`."""
    folders = {folder for path in paths for folder in with_parents(path)[:-1]}
    for folder in ["", *sorted(folders)]:
        _grant(root, folder, since=0)


def make_accessible(root: str, paths: Iterable[str], since: float) -> bool:
    """Let the owner read these paths and all below them; return whether anything changed.

    What has not changed after the time `since` is as the user wants it, and stays.
    """
    granted = []
    for path in paths:
        granted += [_grant(root, each, since) for each in with_parents(path)]
        if not is_direct(root, f"{path}/"):
            continue
        for parent, folders, files in os.walk(os.path.join(root, path)):
            granted += [_grant(parent, name, since) for name in (*folders, *files)]
    return any(granted)


def is_direct(root: str, path: str) -> bool:
    """Return whether no symbolic link lies between `root` and `path`. A link can lead anywhere."""
    return not any(os.path.islink(os.path.join(root, each)) for each in with_parents(path)[:-1])


def _grant(root: str, path: str, since: float) -> bool:
    with suppress(OSError):  # it is gone, or another user's
        found = os.lstat(os.path.join(root, path))
        wanted = stat.S_IRWXU if stat.S_ISDIR(found.st_mode) else stat.S_IRUSR
        was_taken = found.st_mode & wanted != wanted and found.st_ctime >= since
        if was_taken and is_direct(root, f"{path}/"):
            os.chmod(os.path.join(root, path), stat.S_IMODE(found.st_mode) | wanted)
            return True
    return False
