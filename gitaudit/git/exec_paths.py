"""The places, outside its own directory, from which git takes programs to run."""

import os
import re

from gitaudit.git.repo import Repo

_SUBMODULE = re.compile(rb"(?:^|\0)160000 [^\t]*\t([^\0]*)")


def exec_paths(repo: Repo) -> list[str]:
    """Config files, hook folders, remotes on this machine, and each submodule's `.git`."""
    paths = []
    listing = repo.paths("config", "--list", "--show-origin", "-z")
    for origin, setting in zip(listing[::2], listing[1::2], strict=True):
        key, _, value = setting.partition("\n")
        file, value = origin.removeprefix("file:"), os.path.expanduser(value)
        paths.append(file)
        if key.startswith("include") and key.endswith(".path"):  # an empty file is no origin
            paths.append(os.path.join(os.path.dirname(file), value))
        elif key == "core.hookspath" or (key.startswith("remote.") and key.endswith("url")):
            paths.append(value.removeprefix("file://"))
    paths = [os.path.join(repo.root, path) for path in dict.fromkeys(paths)]
    return [path for path in paths if os.path.realpath(path) != repo.root] + _submodules(
        repo, repo.root
    )


def _submodules(repo: Repo, root: str) -> list[str]:
    """The whole folder of one that is not checked out, since a repository could be made there."""
    paths = []
    index = repo.attempt("-C", root, "--git-dir=.git", "ls-files", "--stage", "-z").stdout
    for name in _SUBMODULE.findall(index):
        folder = os.path.join(root, os.fsdecode(name))
        if os.path.lexists(link := os.path.join(folder, ".git")):
            paths += [link, *_submodules(repo, folder)]
        else:
            paths.append(folder)
    return paths
