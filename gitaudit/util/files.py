"""Ways to change a file that lose nothing, even on a full disk."""

import os
from contextlib import suppress

AnyPath = str | os.PathLike[str]


def state_folder(name: str) -> str:
    """Return the path of a folder in `~/.local/state/gitaudit`."""
    # Not platformdirs: importing it would be a tenth of what `status` takes.
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "gitaudit", name)


def saved_files_folder() -> str:
    """Return the folder where runs keep their copies of the user's ignored files."""
    return state_folder("saved")


def write_atomic(path: AnyPath, data: bytes, mode: int | None = None) -> None:
    """Replace a file in one step. Without `mode`, a file that exists keeps its permissions."""
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name}.{os.getpid()}.new")
    if mode is None:
        with suppress(FileNotFoundError):
            mode = os.stat(path).st_mode & 0o7777
    try:
        with open(draft, "wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
        os.replace(draft, path)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)


def changed_at(path: AnyPath) -> float:
    """Return when the path last changed or, if it was removed, when its folder did."""
    nearest = os.path.abspath(path)
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    return os.lstat(nearest).st_ctime


def unused_path(wanted: AnyPath) -> str:
    """Return `wanted`, with tildes added until no file has that name. Its folder is created."""
    path = os.fspath(wanted)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    while os.path.lexists(path):
        path += "~"
    return path


def move_aside(source: AnyPath, wanted: AnyPath) -> str:
    """Move `source` to `wanted` or a name like it, overwriting nothing. Return the new path."""
    import shutil  # here, because hooks import this module

    return shutil.move(source, unused_path(wanted))
