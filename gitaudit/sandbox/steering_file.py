"""Keeps sandboxed commands from writing STEERING.md, while the user still can."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.sandbox.mounts import Mount
from gitaudit.sandbox.replacement import read_plain, watching
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.util.files import move_aside, write_atomic

STEERING_FILE = "STEERING.md"
# In git's directory, which the sandbox cannot write.
_SAVED = "gitaudit-steering-saved"
_DOUBTED = "gitaudit-steering-doubted"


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
        if sandbox.bubblewrap:
            stack.enter_context(_only_the_users_save(repo))
        yield sandbox._replace(mounts=mounts._replace(common=mounts.common | closed))


def take_doubted(repo: Repo, wanted: Path) -> list[str]:
    """Move each STEERING.md that the sandbox may have written near `wanted`, and return where."""
    _restore_saved(repo)  # in case the loop was killed while a command ran
    return [move_aside(file, wanted) for file in sorted(Path(repo.git_dir).glob(f"{_DOUBTED}*"))]


@contextmanager
def _only_the_users_save(repo: Repo) -> Iterator[None]:
    """If STEERING.md is replaced, and so is read-only no more, undo what follows that save."""
    file = Path(repo.root, STEERING_FILE)
    saved = Path(repo.git_dir, _SAVED)
    mounted = file.lstat()
    try:
        with watching(file, lambda content: write_atomic(saved, content)):
            yield
    finally:
        is_same = os.path.lexists(file) and os.path.samestat(mounted, file.lstat())
        if not is_same and not saved.exists():  # nothing could watch it
            saved.touch()
        _restore_saved(repo)


def _restore_saved(repo: Repo) -> None:
    file = Path(repo.root, STEERING_FILE)
    saved = Path(repo.git_dir, _SAVED)
    if not saved.exists():
        return
    content = saved.read_bytes()
    is_doubted = os.path.lexists(file) and read_plain(file) != content
    if is_doubted:
        move_aside(file, Path(repo.git_dir, _DOUBTED))
    if is_doubted or content:
        file.unlink(missing_ok=True)  # it may have gained a second name
        file.write_bytes(content)
    saved.unlink()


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
