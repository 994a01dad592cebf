"""Copies the ignored files that a fresh checkout needs, and says which it still lacks."""

import os
import shutil
from collections.abc import Iterator, Sequence
from glob import iglob
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.git.worktree import is_ignored


def copy_ignored(original: Repo, fresh: Repo, globs: Sequence[str]) -> list[str]:
    """Copy the files that match from `original`, and return why any was not copied.

    Links are copied as links, so the sandbox still decides whether their targets can be read.
    """
    problems = []
    for path in matching_files(original, globs):
        source = Path(original.root, path)
        target = Path(fresh.root, path)
        if fresh.objects.read(f"HEAD:{path}"):
            continue
        if target.parent.resolve() != target.parent:
            problems.append(f"{path} was not copied, because its folder is a link in this commit")
        elif not is_ignored(fresh, path):
            problems.append(f"{path} was not copied, because git does not ignore it")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            if source.is_symlink():
                target.symlink_to(_link_target(source, original.root))
            else:
                shutil.copy2(source, target)
    return problems


def lacking_files(original: Repo, fresh: Repo) -> list[str]:
    """Return the ignored files and folders of `original` that `fresh` does not have."""
    ignored = read_status(original).ignored
    return [path for path in ignored if not os.path.lexists(Path(fresh.root, path))]


def matching_files(repo: Repo, globs: Sequence[str]) -> Iterator[str]:
    """Yield the files and links that the globs match, or that are in a folder which they match."""
    root = Path(repo.root)
    for glob in globs:
        for name in sorted(iglob(glob, root_dir=root, recursive=True, include_hidden=True)):
            found = root / name
            below = [] if found.is_symlink() else sorted(found.rglob("*"))
            for file in (found, *below):
                path = file.relative_to(root)
                is_inside = file.parent.resolve() == file.parent and ".git" not in path.parts
                if is_inside and (file.is_symlink() or file.is_file()):
                    yield str(path)


def _link_target(link: Path, root: str) -> str:
    """Return a link's target, as an absolute path if it leads out of the work tree."""
    written = os.readlink(link)
    target = Path(os.path.normpath(link.parent / written))
    return written if target.is_relative_to(root) else str(target)
