"""Checks out submodules, from copies on this machine wherever there are any."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from gitaudit.git.diff import SUBMODULE_MODE
from gitaudit.git.repo import GitError, Repo, environment_outside_git
from gitaudit.git.trees import TreeReader

_NO_HOOKS = f"core.hooksPath={os.devnull}"
_UPDATE = ("submodule", "--quiet", "update", "--checkout", "--no-recommend-shallow")
# A commit chooses the address, and its code will read what arrives: so no login goes with it.
_ANONYMOUS = ("credential.helper=", "core.askPass=", "http.extraHeader=")
_ANONYMOUS_VARIABLES = {"GIT_ALLOW_PROTOCOL": "https:http:git", "GIT_ASKPASS": ""}


def check_out_submodules(
    repo: Repo, originals: Sequence[str], *, download: bool = False
) -> list[str]:
    """Check out HEAD's submodules at any depth, and return why any could not be.

    Each comes from the first of the work trees `originals` that has its commit. One that none of
    them has checked out stays empty, unless `download` allows a fetch from its own address.
    """
    problems = []
    trees = TreeReader(repo.objects)
    for name, path in _declared(repo).items():
        entry = trees.entry("HEAD", path)
        if not entry or entry.mode != SUBMODULE_MODE:
            continue
        folders = (Path(original, path) for original in originals)
        sources = [str(each) for each in folders if _is_repository(each)]
        folder = Path(repo.root, path)
        if not (sources or download or _is_repository(folder)):
            continue
        submodule = Repo(str(folder), environment_outside_git())
        is_current = _is_repository(folder) and submodule.resolve("HEAD") == entry.id
        if not is_current and (problem := _update(repo, name, path, sources, download)):
            problems.append(f"the submodule {path} could not be checked out: {problem}")
        else:
            problems += check_out_submodules(submodule, sources, download=download)
    return problems


def _declared(repo: Repo) -> dict[str, str]:
    """Return the path of each submodule in HEAD's .gitmodules, by its name."""
    if repo.objects.blob("HEAD:.gitmodules") is None:
        return {}
    query = ("--get-regexp", r"^submodule\..*\.path$")
    listing = repo.answer("config", "--blob", "HEAD:.gitmodules", "-z", *query) or ""
    entries = (entry.partition("\n") for entry in listing.split("\0")[:-1])
    return {key.removeprefix("submodule.").removesuffix(".path"): path for key, _, path in entries}


def _is_repository(folder: Path) -> bool:
    return folder.resolve() == folder and (folder / ".git").exists()


def _update(repo: Repo, name: str, path: str, sources: Sequence[str], download: bool) -> str:
    """Check out one submodule from the first source that has it. Return git's complaint, if any."""
    complaint = "no checkout here has its commit"
    for source in sources:
        if not (complaint := _from_folder(repo, name, path, source)):
            return ""
    return _download(repo, path) if download else complaint


def _from_folder(repo: Repo, name: str, path: str, source: str) -> str:
    if _is_repository(Path(repo.root, path)):
        repo.run("-C", path, "config", "remote.origin.url", source)
    settings = (f"submodule.{name}.active=true", f"submodule.{name}.url={source}")
    return _complaint(repo, settings, [*_UPDATE, "--", path], {"GIT_ALLOW_PROTOCOL": "file"})


def _download(repo: Repo, path: str) -> str:
    for command in (["submodule", "init"], ["submodule", "sync"], _UPDATE):
        if complaint := _complaint(repo, _ANONYMOUS, [*command, "--", path], _ANONYMOUS_VARIABLES):
            return f"{complaint}; run `git submodule update --init --recursive` in your clone"
    return ""


def _complaint(
    repo: Repo, settings: Sequence[str], command: Sequence[str], variables: Mapping[str, str]
) -> str:
    """Run git, and return the last line of its error, or "" if it succeeded."""
    options = [word for setting in (_NO_HOOKS, *settings) for word in ("-c", setting)]
    try:
        repo.run(*options, *command, env=variables)
    except GitError as error:
        return error.message.splitlines()[-1]
    return ""
