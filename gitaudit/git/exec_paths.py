"""Finds the paths outside the git directory through which git can be made to run a program."""

import os
import re

from gitaudit.git import config
from gitaudit.git.repo import Repo

_SUBMODULE = re.compile(rb"(?:^|\0)160000 [^\t]*\t([^\0]*)")


def exec_paths(repo: Repo) -> list[str]:
    """Return the config files, hook folders, local remotes, and each submodule's `.git`."""
    paths = []
    for origin, key, written in config.list_all(repo):
        value = os.path.expanduser(written)
        file = origin.removeprefix("file:")
        paths.append(file)
        if key.startswith("include") and key.endswith(".path"):
            # An included file that is empty or missing is not listed as an origin.
            paths.append(os.path.join(os.path.dirname(file), value))
        elif key == "core.hookspath" or (key.startswith("remote.") and key.endswith("url")):
            paths.append(value.removeprefix("file://"))
    paths = [os.path.join(repo.root, path) for path in dict.fromkeys(paths)]
    paths = [path for path in paths if os.path.realpath(path) != repo.root]
    return paths + _submodules(repo, repo.root)


def _submodules(repo: Repo, root: str) -> list[str]:
    """Return the `.git` of each submodule, at any depth.

    For one that is not checked out, return its folder, where a repository could be made.
    """
    paths = []
    index = repo.attempt("-C", root, "--git-dir=.git", "ls-files", "--stage", "-z").stdout
    for name in _SUBMODULE.findall(index):
        folder = os.path.join(root, os.fsdecode(name))
        if os.path.lexists(link := os.path.join(folder, ".git")):
            paths += [link, *_submodules(repo, folder)]
        else:
            paths.append(folder)
    return paths
