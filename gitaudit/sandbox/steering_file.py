"""Keeps sandboxed commands from writing STEERING.md, while the user still can."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.sandbox.mounts import Mount
from gitaudit.sandbox.wrapper import Sandbox

STEERING_FILE = "STEERING.md"


@contextmanager
def steering_closed(sandbox: Sandbox, repo: Repo) -> Iterator[Sandbox]:
    """Yield the sandbox with STEERING.md read-only inside.

    Bubblewrap can mount only on a file that exists, so an empty one stands there meanwhile.
    """
    mounts = sandbox.mounts
    if not mounts or os.path.islink(path := os.path.join(mounts.root, STEERING_FILE)):
        yield sandbox
        return
    closed = {path: Mount("read")}
    with ExitStack() as stack:
        if sandbox.bubblewrap and stack.enter_context(_stand_in(Path(path))):
            # Git must not list it, since a check may insist on a clean `git status`.
            exclude = Path(repo.common_dir, "info/exclude").resolve()
            stack.enter_context(_stand_in(exclude))
            patterns = exclude.read_bytes() + f"\n/{STEERING_FILE}\n".encode()
            if copy := mounts.store.keep(str(exclude), patterns):
                closed[str(exclude)] = Mount("copy", copy)
        yield sandbox._replace(mounts=mounts._replace(common=mounts.common | closed))


@contextmanager
def _stand_in(file: Path) -> Iterator[bool]:
    """Yield whether the file had to be made. If so, remove it afterwards unless it was written."""
    if file.exists():
        yield False
        return
    file.parent.mkdir(exist_ok=True)
    file.touch()
    try:
        yield True
    finally:
        with suppress(FileNotFoundError):
            if not file.stat().st_size:
                file.unlink()
