"""A throwaway checkout, which shares the repository's objects and leaves no trace in it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitaudit.git.hooks import without_hooks
from gitaudit.git.repo import Repo, environment_outside_git


@contextmanager
def scratch_checkout(repo: Repo, commit: str) -> Iterator[Repo]:
    """Yield a temporary repository with `commit` checked out."""
    with tempfile.TemporaryDirectory(prefix="gitaudit-checkout-") as folder:
        root = Path(folder).resolve()
        common = Path(repo.common_dir)
        scratch = without_hooks(Repo(str(root), environment_outside_git()))
        object_format = repo.text("rev-parse", "--show-object-format")
        scratch.run("init", "--template=", f"--object-format={object_format}")
        (root / ".git/objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
        if repo.shallow:
            shutil.copy(common / "shallow", root / ".git")
        scratch.run("update-ref", "--no-deref", "HEAD", commit)
        scratch.run("read-tree", "-u", "--reset", "HEAD")
        yield scratch
