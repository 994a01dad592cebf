"""Lists the guarded paths for the pre-commit shim, which skips Python if none is staged."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

WATCH_FILE = "gitaudit-watch"
# In a pathspec `*` crosses folders, so it can stand for any wildcard, and for any letter whose
# case git would not fold. Watching too much costs only time.
_WIDENED = r"\*\*/|[*?\[\]\\]+|[^ -~]+"


def write_watch_list(
    git_dir: str, config_id: str | None, globs: Iterable[str], folders: Iterable[str]
) -> None:
    """Write the config's blob id, then pathspecs for the guarded globs and the folders above."""
    pathspecs = []
    for glob in globs:
        widened = re.sub(_WIDENED, "*", glob)
        pathspecs += [widened, f"{widened}/*"] if "*" in widened else [widened]
    for folder in sorted(folders):
        # With a bracket, the pathspec matches a link of this name, and not what a folder holds.
        widened = re.sub(_WIDENED, "*", folder)
        pathspecs.append(f"{widened[:-1]}[{widened[-1]}]" if widened[-1].isalnum() else widened)
    lines = [config_id or "none", *(f":(icase){spec}" for spec in pathspecs)]
    listing = "".join(f"{line}\n" for line in lines)
    path = os.path.join(git_dir, WATCH_FILE)
    with suppress(OSError), open(path) as current:
        if current.read() == listing:
            return
    from gitaudit.util.files import write_atomic

    with suppress(OSError):  # without the list, the shim just starts Python
        write_atomic(path, listing.encode())
