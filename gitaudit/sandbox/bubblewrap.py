"""Builds bubblewrap's command line."""

import os
from contextlib import suppress
from typing import NamedTuple

from gitaudit.sandbox.caches import Store, installed_in_caches
from gitaudit.sandbox.mounts import Mount
from gitaudit.sandbox.paths import real_paths

# With a pid namespace of its own, nothing inside outlives its command or the loop.
_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
)
# Root keeps its hold on files, which builds in containers rely on, but cannot mount.
_ROOT_KEEPS = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")


class Bubblewrap(NamedTuple):
    program: str
    overlays: bool = True
    """Whether caches can start with the user's files, which takes version 0.11 and overlayfs."""
    nests: bool = False
    """Whether another bubblewrap is started inside."""

    def isolation(self) -> list[str]:
        """Return the start of the command line, which names no path of the user's."""
        command = [self.program, *_ISOLATION]
        if os.geteuid() == 0:
            # Root needs CAP_SETFCAP to make a user namespace.
            kept = [*_ROOT_KEEPS, "CAP_SETFCAP"] if self.nests else _ROOT_KEEPS
            command += [word for name in kept for word in ("--cap-add", name)]
        return command

    def command(self, mounts: dict[str, Mount], store: Store, folder: str) -> list[str]:
        """Return the command line that runs what follows it in `folder`, with these mounts."""
        command = self.isolation()
        for path, mount in mounts.items():
            if mount.source or os.path.exists(path):
                command += self._options(path, mount, store)
        # Last, because bubblewrap makes the mount points that lie inside them.
        for path, mount in mounts.items():
            if mount.kind == "hidden" and os.path.isdir(path):
                command += ["--remount-ro", path]
        return [*command, "--chdir", folder, "--"]

    def _options(self, path: str, mount: Mount, store: Store) -> list[str]:
        match mount.kind:
            case "hidden":
                return ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
            case "read":
                return ["--ro-bind", path, path]
            case "write":
                option = "--dev-bind" if path.startswith("/dev/") else "--bind"
                return [option, mount.source or path, path]
            case "copy":
                return ["--ro-bind", mount.source, path]
            case "symlink":
                return ["--symlink", mount.source, path]
            case "empty" | "cache":
                return self._cache_options(path, mount, store)

    def _cache_options(self, path: str, mount: Mount, store: Store) -> list[str]:
        own = store.cache(path)
        if not own:  # the home is read-only
            return ["--tmpfs", path]
        # An overlay costs milliseconds, so an empty cache gets none.
        if mount.kind == "cache" and _holds_files(path):
            if self.overlays and (work := store.cache(path, "work")):
                return ["--overlay-src", path, "--overlay", own, work, path]
            if path in real_paths(installed_in_caches()):
                return ["--ro-bind", path, path]
        return ["--bind", own, path]


def _holds_files(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return any(entries)
    return False
