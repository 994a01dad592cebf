"""Chooses the paths that `init` closes to agents."""

import os
from collections.abc import Collection
from pathlib import Path

from gitaudit.config.control_files import Control, control_classifier, control_globs, is_namesake
from gitaudit.gate.policy import Policy
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import tracked_files
from gitaudit.util.globs import matcher


def paths_to_protect(repo: Repo, writable: Collection[str] = ()) -> dict[Control, list[str]]:
    """Return the globs of the control files, and the files that those link to.

    A glob that would close one of the `writable` paths, or a page such as docs/agents.md, gives
    way to the other files that it matches today.
    """
    globs = control_globs(repo)
    is_control = matcher(glob for each in globs.values() for glob in each)
    tracked = list(filter(is_control, tracked_files(repo)))
    stay_open = [*writable, *filter(is_namesake, tracked)]
    is_open = matcher(stay_open)

    def paths_for(glob: str) -> list[str]:
        matches = matcher([glob])
        files = [path for path in tracked if matches(path) and not is_open(path)]
        targets = [path for path in _link_targets(repo, files) if not is_control(path)]
        if not any(map(matches, stay_open)):
            return [glob, *targets]
        at_root = glob.removeprefix("**/")
        return [*([] if any(map(matcher([at_root]), stay_open)) else [at_root]), *files, *targets]

    return {
        control: list(dict.fromkeys(path for glob in each for path in paths_for(glob)))
        for control, each in globs.items()
    }


def left_open(repo: Repo, policy: Policy) -> list[str]:
    """Return the globs of those control files that exist, and that the policy does not guard."""
    control_of = control_classifier(repo)
    files = [path for path in tracked_files(repo) if control_of(path) and not policy.concerns(path)]
    globs = (glob for each in control_globs(repo).values() for glob in each)
    return [glob for glob in globs if any(map(matcher([glob]), files))]


def _link_targets(repo: Repo, paths: list[str]) -> list[str]:
    """Return where those paths that are symlinks lead, if that is inside the work tree."""
    root = Path(repo.root).resolve()
    targets = (Path(os.path.realpath(root / path)) for path in paths if (root / path).is_symlink())
    inside = (str(target.relative_to(root)) for target in targets if root in target.parents)
    return [path for path in inside if path.isprintable() and path.split("/")[0].lower() != ".git"]
