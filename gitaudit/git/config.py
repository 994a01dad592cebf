"""Reads and writes git's configuration.

Reads see every scope, as git does, unless `local` or `file` narrows them. Writes go to the
repository's own config, or to `file`.
"""

import re
from typing import Literal, NamedTuple

from gitaudit.git.repo import Repo, config_parameters

ValueType = Literal["bool", "path"]
"""`bool` gives "true" or "false" for every spelling; `path` expands a leading `~`."""


class Setting(NamedTuple):
    origin: str
    """Where it is set, such as `file:.git/config`."""
    key: str
    """Git gives the section and the name in lower case."""
    value: str


class Identity(NamedTuple):
    name: str
    email: str


def get_all(
    repo: Repo,
    key: str,
    *,
    type: ValueType | None = None,
    local: bool = False,
    file: str | None = None,
) -> list[str]:
    """Return every value of `key`, the one that wins last."""
    options = _scope(file) if local or file else []
    if type:
        options.append(f"--type={type}")
    listing = repo.answer("config", *options, "-z", "--get-all", key) or ""
    return listing.split("\0")[:-1]


def get(
    repo: Repo,
    key: str,
    *,
    type: ValueType | None = None,
    local: bool = False,
    file: str | None = None,
) -> str | None:
    """Return the value of `key`, or None if it is not set."""
    values = get_all(repo, key, type=type, local=local, file=file)
    return values[-1] if values else None


def is_true(repo: Repo, key: str) -> bool:
    return get(repo, key, type="bool") == "true"


def committer(repo: Repo) -> Identity | None:
    """Return whom git would name as the committer, or None if it does not know."""
    asked = repo.attempt("var", "GIT_COMMITTER_IDENT")
    if asked.returncode:
        return None
    name, _, rest = asked.stdout.decode(errors="replace").partition(" <")
    return Identity(name, rest.partition(">")[0])


def list_all(repo: Repo) -> list[Setting]:
    """Return all settings, in the order in which git reads them."""
    fields = repo.paths("config", "--list", "--show-origin", "-z")
    settings = []
    for origin, entry in zip(fields[::2], fields[1::2], strict=True):
        key, _, value = entry.partition("\n")
        settings.append(Setting(origin, key, value))
    return settings


def submodule_paths(repo: Repo, tree: str) -> list[str]:
    """Return the paths that the .gitmodules file in `tree` declares."""
    query = ("--get-regexp", r"^submodule\..*\.path$")
    listing = repo.answer("config", "--blob", f"{tree}:.gitmodules", "-z", *query) or ""
    return [entry.partition("\n")[2] for entry in listing.split("\0")[:-1]]


def set_value(repo: Repo, key: str, value: str, *, file: str | None = None) -> None:
    """Make `value` the only value of `key`."""
    repo.run("config", *_scope(file), "--replace-all", key, value)


def add(repo: Repo, key: str, value: str) -> None:
    """Give `key` one more value."""
    repo.run("config", "--local", "--add", key, value)


def unset(repo: Repo, key: str, value: str | None = None) -> bool:
    """Remove `key`, or only its lines that hold `value`. Return whether there were any."""
    values = get_all(repo, key, local=True)
    if value is None and values:
        repo.run("config", "--local", "--unset-all", key)
        return True
    if value is not None and value in values:
        repo.run("config", "--local", "--fixed-value", "--unset-all", key, value)
        return True
    return False


def include_parameters(repo: Repo, file: str) -> str:
    """Return the GIT_CONFIG_PARAMETERS that apply a config file to this repository alone."""
    pattern = re.sub(r"([][*?\\])", r"\\\1", repo.common_dir)
    keys = (f"includeIf.gitdir:{pattern}.path", f"includeIf.gitdir:{pattern}/.path")
    return config_parameters(dict.fromkeys(keys, file))


def _scope(file: str | None) -> list[str]:
    return ["--file", file] if file else ["--local"]


def author_identity(repo: Repo) -> str:
    """Return `NAME <EMAIL>`, as git would write it for the author of a commit."""
    return repo.text("var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0]
