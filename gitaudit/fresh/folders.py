"""Chooses where a throwaway checkout lies, and removes those that a crash left behind."""

import fcntl
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gitaudit.agents.adapter import expand
from gitaudit.sandbox.paths import innermost, make_folders

_OWN_PLACE = "${XDG_STATE_HOME:-~/.local/state}/gitaudit/checkouts"
_PREFIX = "gitaudit-checkout-"
_LOCKED = "locked"
"""A file that says that the folder's owner has locked it; so if it is not locked, it is dead."""
_SEARCHED_UPWARDS = ("node_modules", ".venv")


@contextmanager
def scratch_folder(originals: Sequence[str]) -> Iterator[Path]:
    """Yield a private folder, above which no tool can find packages or one of `originals`."""
    # The first choice is hidden from the agents of other runs, which can write to the others.
    wanted = [str(expand(_OWN_PLACE)), tempfile.gettempdir(), "/var/tmp"]
    places = [Path(place) for place in make_folders(wanted) if os.access(place, os.W_OK)]
    parent = next((place for place in places if _lends_nothing(place, originals)), places[0])
    _remove_dead(parent)
    temporary = tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True)
    with temporary as folder, _locked(Path(folder)):
        Path(folder, _LOCKED).touch()
        yield Path(folder)


def remove_folder(folder: Path) -> None:
    """Remove a folder, even if a build made parts of it read-only, which `rmtree` stops at."""
    with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as rubbish:
        folder.rename(Path(rubbish, folder.name))


def _lends_nothing(place: Path, originals: Sequence[str]) -> bool:
    if innermost(str(place), originals):
        return False
    above = (place, *place.parents)
    return not any(os.path.exists(folder / name) for folder in above for name in _SEARCHED_UPWARDS)


def _remove_dead(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if folder.lstat().st_uid == os.getuid() and (folder / _LOCKED).exists():
                with _locked(folder, fcntl.LOCK_NB):
                    remove_folder(folder)


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
