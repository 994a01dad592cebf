"""Runs a command through Anthropic's sandbox-runtime, which limits the hosts that it reaches.

On Linux that runs inside bubblewrap, which goes on deciding the paths. On macOS it decides them.
"""

import hashlib
import json
import os
import shlex
import shutil
import string
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.sandbox.caches import Store, installed_in_caches
from gitaudit.sandbox.mounts import Mount, kind_at
from gitaudit.sandbox.paths import innermost, make_folders, real_paths

_PACKAGE = "@anthropic-ai/sandbox-runtime"
INSTALL = f"Install it with `npm install -g {_PACKAGE}`."
_LIBRARY = "dist/index.js"
_LAUNCHER = str(Path(__file__).with_name("srt.mjs"))
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MOST_HOSTS = 20


class Srt(NamedTuple):
    node: str
    package: str
    """The folder that it is installed in."""
    path: str
    """The PATH on which it finds its own helpers, with no folder of the work tree."""
    log: str
    """The file that lists the hosts that it refused."""

    def command(
        self,
        argv: Sequence[str],
        hosts: Sequence[str] | None,
        paths: dict[str, Mount] | None = None,
    ) -> list[str]:
        """Return the command line that runs `argv`. `hosts` of None allows every host.

        Without `paths`, the sandbox-runtime leaves the files as they are.
        """
        config = {
            "network": {
                "allowedDomains": hosts or [],
                "deniedDomains": [],
                "allowLocalBinding": True,
                # Bubblewrap hides the sockets that matter, and builds make their own.
                "allowAllUnixSockets": not paths,
                "allowUnixSockets": [_own_temp_folder()] if paths else [],
            },
            "filesystem": _path_rules(paths or {}),
            "allowPty": True,
            "enableWeakerNestedSandbox": not paths,  # it keeps bubblewrap's /proc
            "enableWeakerNetworkIsolation": hosts is None,  # for Go to check certificates on macOS
        }
        job = {
            "library": f"{self.package}/{_LIBRARY}",
            "config": config,
            "allowsEveryHost": hosts is None,
        }
        # By default it sends no private address to its proxy, so a listed one could not be reached.
        listed = {host.rpartition(":")[0].strip("[]") or host for host in hosts or ()}
        direct = ",".join(host for host in _LOOPBACK if host not in listed)
        inside = shlex.join(["exec", "env", f"NO_PROXY={direct}", f"no_proxy={direct}", *argv])
        return ["/usr/bin/env", f"PATH={self.path}", self.node, _LAUNCHER, json.dumps(job), inside]

    def with_log(self, command: Sequence[str]) -> list[str]:
        """Return `command` with the log open, at the descriptor that the launcher writes to."""
        return ["/bin/sh", "-c", 'exec "$@" 9>>"$0"', self.log, *command]

    def take_refused_hosts(self) -> list[str]:
        """Return the first hosts that were refused since the last call."""
        with suppress(FileNotFoundError):
            hosts = Path(self.log).read_text(errors="replace").split()
            os.unlink(self.log)
            return list(dict.fromkeys(hosts))[:_MOST_HOSTS]
        return []


def find_srt(folders: list[str], store: Store) -> Srt | None:
    """Return the sandbox-runtime, if its `srt` and Node.js are in these folders."""
    path = os.pathsep.join(folders)
    program = shutil.which("srt", path=path)
    node = shutil.which("node", path=path)
    if not program or not node:
        return None
    package = Path(program).resolve().parent.parent
    if not (package / _LIBRARY).is_file() and (npm := shutil.which("npm", path=path)):
        # A version manager's shim is no link into the package.
        listing = subprocess.run(
            [npm, "root", "--global"],
            cwd="/",
            env={**os.environ, "PATH": path},
            capture_output=True,
        )
        package = Path(os.fsdecode(listing.stdout.strip()) or "/", _PACKAGE)
    if not (package / _LIBRARY).is_file():  # another program has the same name
        return None
    return Srt(node, str(package), path, os.path.join(store.folder, "refused-hosts"))


def _path_rules(mounts: dict[str, Mount]) -> dict[str, object]:
    def paths_of(*kinds: str) -> list[str]:
        return [path for path, mount in mounts.items() if mount.kind in kinds]

    writable = paths_of("write")
    closed = [path for path in paths_of("read", "hidden") if innermost(path, writable)]
    return {
        "disabled": not mounts,
        "denyRead": paths_of("hidden"),
        "allowRead": paths_of("read", "write"),
        "allowWrite": writable,
        "denyWrite": [rule for path in closed for rule in _deny_around(path, writable)],
    }


def _deny_around(folder: str, writable: list[str]) -> Iterator[str]:
    """Yield the paths and globs that deny writing in `folder`, but not in `writable` below it.

    A denial covers all that lies below it, and git's directory holds the agent's artifacts.
    """
    below = [Path(path).relative_to(folder) for path in writable if innermost(path, [folder])]
    if not below:
        yield folder
    elif folder not in writable:
        on_the_way = {path.parts[0] for path in below}
        # Its globs have no negation, so new names are denied by their first character.
        initials = set(string.ascii_letters + string.digits + "_") - {
            name[0] for name in on_the_way
        }
        yield f"{folder}/[{''.join(sorted(initials))}]*"
        for child in sorted(Path(folder).iterdir()):
            if not child.is_symlink():  # it would deny the link's target
                yield from _deny_around(str(child), writable)


def without_mounting(
    mounts: dict[str, Mount], store: Store
) -> tuple[dict[str, Mount], dict[str, str]]:
    """Return paths to hide, read and write, and variables, that come closest to `mounts`.

    On macOS nothing can be mounted, so HOME names a folder of symlinks: to what is shown, to the
    copies of settings, and to the sandbox's own caches.
    """
    home = os.path.realpath(Path.home())
    paths: dict[str, Mount] = {}
    links: dict[str, str] = {}
    for path, mount in mounts.items():
        target = path
        if mount.kind == "cache" and path in real_paths(installed_in_caches()):
            paths[path] = Mount("read")
        elif mount.kind in ("hidden", "read", "write"):
            paths[path] = mount
        elif mount.kind == "symlink":
            target = mount.source
            paths[path] = Mount("read")
        elif kind_at(paths, path) != "hidden":
            continue  # it lies in a folder that is shown, so it cannot be replaced
        elif mount.kind == "copy":
            target = mount.source
            paths[target] = Mount("read")
        elif own := store.cache(path):
            target = own
            paths[target] = Mount("write")
        if mount.kind != "hidden" and innermost(path, [home]) and not innermost(path, links):
            links[path] = target
    if home in links or not innermost(home, paths):
        return paths, {}
    new_home = _make_home(home, links, store)
    paths[new_home] = Mount("read")
    # A variable such as CARGO_HOME must follow the copies and caches that lie in its folder.
    replaced = [path for path, target in links.items() if target != path]
    variables = {
        name: new_home + value.removeprefix(home)
        for name, value in os.environ.items()
        if innermost(value, [home]) and any(innermost(path, [value]) for path in replaced)
    }
    # Java takes the home from the account, and not from HOME.
    java_options = f'{os.environ.get("JDK_JAVA_OPTIONS", "")} "-Duser.home={new_home}"'
    variables |= {"HOME": new_home, "JDK_JAVA_OPTIONS": java_options.strip()}
    return paths, variables | {"TMPDIR": _own_temp_folder()}


def _own_temp_folder() -> str:
    """Return where builds may make sockets. The user's own folder may hold an ssh-agent's."""
    folder = os.path.realpath(f"/tmp/gitaudit-{os.getuid()}")
    make_folders([folder])
    return folder


def _make_home(home: str, links: dict[str, str], store: Store) -> str:
    folder = os.path.join(
        store.folder, f"home-{hashlib.sha256(ascii(links).encode()).hexdigest()[:12]}"
    )
    for path, target in links.items():
        link = Path(folder, os.path.relpath(path, home))
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(target)
    return folder
