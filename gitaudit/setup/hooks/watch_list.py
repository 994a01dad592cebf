"""The list that lets the pre-commit shim skip Python when nothing guarded is staged."""

import os
import re
from contextlib import suppress

from gitaudit.gate.policy import Policy
from gitaudit.git.repo import Repo

WATCH_FILE = "gitaudit-watch"
# In a pathspec `*` crosses folders, so it can stand for any wildcard, and for any letter whose
# case git would not fold. Watching too much costs only time.
_WIDENED = r"\*\*/|[*?\[\]\\]+|[^ -~]+"


def write_watch_list(repo: Repo, policy: Policy) -> None:
    """Write the config's blob id, then a pathspec for each path that a rule could refuse."""
    pathspecs = []
    for glob in policy.globs:
        widened = re.sub(_WIDENED, "*", glob)
        pathspecs += [widened, f"{widened}/*"] if "*" in widened else [widened]
    for folder in sorted(policy.log_folders | policy.generated_folders):
        # With a bracket, the pathspec matches a link of this name, and not what a folder holds.
        widened = re.sub(_WIDENED, "*", folder)
        pathspecs.append(f"{widened[:-1]}[{widened[-1]}]" if widened[-1].isalnum() else widened)
    lines = [policy.config_id or "none", *(f":(icase){spec}" for spec in pathspecs)]
    listing = "".join(f"{line}\n" for line in lines)
    path = os.path.join(repo.git_dir, WATCH_FILE)
    with suppress(OSError), open(path) as current:
        if current.read() == listing:
            return
    from gitaudit.util.files import write_atomic

    with suppress(OSError):  # without the list, the shim just starts Python
        write_atomic(path, listing.encode())
