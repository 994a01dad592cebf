"""Keeps a sandboxed agent from changing the settings that the user's own sessions would obey."""

import os
from contextlib import suppress
from pathlib import Path

from gitaudit.agents.adapter import Adapter
from gitaudit.sandbox.caches import make_folder
from gitaudit.util.files import move_aside

_SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb")


class AgentSettings:
    """They lie in a folder that the agent must be able to write, to renew its login.

    The sandbox holds those that exist. No mount can hold a symlink or a name that is not in use,
    so those are put back afterwards.
    """

    def __init__(self, adapter: Adapter) -> None:
        for folder in adapter.cache_paths():  # or one that the sandbox made would look new
            make_folder(folder)
        named = adapter.settings_paths()
        beside = (path for folder in {path.parent for path in named} for path in folder.glob("*"))
        self.paths = list(dict.fromkeys([*named, *filter(_is_script, beside)]))
        self._links = {
            path: _link(path) for path in self.paths if path.is_symlink() or not path.exists()
        }

    def restore(self, aside: str) -> list[str]:
        """Move what is new to `aside`, and name it."""
        moved = []
        for path, link in self._links.items():
            if link and _link(path) == link:
                continue
            with suppress(OSError):  # agents make some of these folders at every start
                path.rmdir()
            if os.path.lexists(path):
                move_aside(path, Path(aside, path.name))
                moved.append(str(path))
            if link:
                path.symlink_to(link)
        return moved


def _is_script(path: Path) -> bool:
    """Such as a status line or a hook, which a setting may name."""
    return path.is_file() and (path.suffix in _SCRIPTS or os.access(path, os.X_OK))


def _link(path: Path) -> str | None:
    return os.readlink(path) if path.is_symlink() else None
