"""Keeps the loop from finding a program or module in the work tree, where an agent can put one."""

import os
import site
import sys
from pathlib import Path


def programs_outside(root: str) -> list[str]:
    """The folders on PATH, less those like an activated `.venv/bin`."""
    return [folder for folder in os.get_exec_path() if not _is_in(folder, root)]


def stop_searching(root: str) -> None:
    """For this process and those that it starts. The Python that gitaudit is in stays."""
    os.environ["PATH"] = os.pathsep.join(programs_outside(root))
    own = [folder for folder in own_python() if _is_in(folder, root) and folder != root]
    sys.path[:] = [
        folder
        for folder in sys.path
        if not _is_in(folder, root) or any(map(Path(folder).is_relative_to, own))
    ]


def own_python() -> list[str]:
    """The folders that hold the interpreter, and the libraries that gitaudit imports."""
    return [sys.prefix, sys.base_prefix, site.getusersitepackages()]


def _is_in(folder: str, root: str) -> bool:
    """Commands start in the work tree, so a relative folder is in it too."""
    return not os.path.isabs(folder) or any(
        Path(path).is_relative_to(root) for path in (folder, os.path.realpath(folder))
    )
