"""Small questions about paths, and the folders from which the loop itself runs code."""

import os
import site
import sys
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from gitaudit.util.files import AnyPath


def innermost(path: str, folders: Container[str]) -> str:
    """Return the innermost of `folders` that is or holds `path`, or "" if none does."""
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return path


def real_paths(paths: Iterable[AnyPath]) -> list[str]:
    """Return those that exist, with symlinks followed: nothing can be mounted on a symlink."""
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def make_folders(paths: Iterable[AnyPath]) -> list[str]:
    """Make the folders that are missing, and return the real paths of those that now exist."""
    wanted = list(paths)
    for path in wanted:
        with suppress(OSError):  # then whatever needs it says so
            os.makedirs(path, 0o700, exist_ok=True)
    return real_paths(wanted)


def symlinks_to(path: AnyPath) -> dict[str, str]:
    """Return the target of each symlink that is followed on the way to `path`, by its location."""
    links: dict[str, str] = {}
    if not os.path.exists(path):  # so the links do not form a circle
        return links
    folder = "/"
    for name in Path(path).parts[1:]:
        folder = os.path.normpath(os.path.join(folder, name))
        if os.path.islink(folder):
            target = os.readlink(folder)
            links[folder] = target
            links |= symlinks_to(os.path.join(os.path.dirname(folder), target))
            folder = os.path.realpath(folder)
    return links


def is_in_work_tree(path: str, root: str) -> bool:
    """Return whether `path` is, or leads, there. Commands start there, so a relative path does."""
    if not os.path.isabs(path):
        return True
    return any(innermost(each, [root]) for each in (os.path.normpath(path), os.path.realpath(path)))


def path_outside(root: str) -> list[str]:
    """Return the folders on PATH, less those in the work tree, such as an activated `.venv/bin`."""
    return [folder for folder in os.get_exec_path() if not is_in_work_tree(folder, root)]


def own_python() -> list[str]:
    """Return the folders that hold the interpreter, and the libraries that gitaudit imports."""
    return [sys.prefix, sys.base_prefix, site.getusersitepackages()]


def stop_searching(root: str) -> None:
    """Take the work tree, where an agent can put code, off this process's PATH and `sys.path`.

    The Python that gitaudit is installed in stays.
    """
    os.environ["PATH"] = os.pathsep.join(path_outside(root))
    own = [folder for folder in own_python() if is_in_work_tree(folder, root) and folder != root]
    sys.path[:] = [
        folder for folder in sys.path if not is_in_work_tree(folder, root) or innermost(folder, own)
    ]
