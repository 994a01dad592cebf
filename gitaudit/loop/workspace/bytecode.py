"""Removes bytecode that Python would wrongly trust."""

from contextlib import suppress
from pathlib import Path

from gitaudit.git.diff import tree_entries
from gitaudit.git.repo import Repo


def drop_stale_bytecode(repo: Repo, tree: str) -> None:
    """Remove the bytecode of each Python file of `tree` that has changed since it was compiled.

    Python compares only the size and the second, so it misses a quick edit that keeps the size.
    """
    root = Path(repo.root).resolve()
    folders = {Path(path).parent for path in tree_entries(repo, tree) if path.endswith(".py")}
    for folder in folders:
        cache = root / folder / "__pycache__"
        if not cache.is_dir() or cache.resolve() != cache:  # a link may lead out of the work tree
            continue
        for compiled in cache.glob("*.pyc"):
            source = root / folder / f"{compiled.name.partition('.')[0]}.py"
            with suppress(OSError):  # the source is gone, or a container left root's files
                if source.stat().st_ctime_ns >= compiled.lstat().st_mtime_ns:
                    compiled.unlink()
