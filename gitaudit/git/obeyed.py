"""The places, outside its own directory, from which git takes programs to run."""

import os

from gitaudit.git.repo import Repo, environment_outside_git

_SUBMODULE = "160000"


def obeyed_paths(repo: Repo) -> list[str]:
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
    return [path for path in paths if os.path.realpath(path) != repo.root] + _submodules(repo)


def _submodules(repo: Repo) -> list[str]:
    """The whole folder of one that is not checked out, since a repository could be made there."""
    paths = []
    for entry in repo.paths("ls-files", "--stage", "-z"):
        if entry.startswith(_SUBMODULE):
            folder = os.path.join(repo.root, entry.partition("\t")[2])
            if os.path.lexists(link := os.path.join(folder, ".git")):
                paths += [link, *_submodules(Repo(folder, environment_outside_git()))]
            else:
                paths.append(folder)
    return paths
