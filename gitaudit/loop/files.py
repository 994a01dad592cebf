"""Ways to change a file that lose nothing, even on a full disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        error.filename = str(path)
        raise


def free_name(wanted: Path) -> Path:
    """`wanted`, with as many tildes as make it new. Its folder is made."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    while os.path.lexists(wanted):
        wanted = wanted.with_name(f"{wanted.name}~")
    return wanted


def move_aside(source: Path, wanted: Path) -> Path:
    return Path(shutil.move(source, free_name(wanted)))
