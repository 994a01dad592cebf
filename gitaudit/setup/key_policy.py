"""Chooses whether people need keys, and writes that into the config."""

import tomllib
from typing import Any, NamedTuple

import tomlkit

from gitaudit.config.config_toml import CONFIG_PATH, parse_config
from gitaudit.config.toml_edit import edit_toml, key_as_written
from gitaudit.git.repo import Repo
from gitaudit.setup.people import Others, find_others
from gitaudit.setup.worktree_file import read_file


class KeyPolicy(NamedTuple):
    require_keys: bool
    others: Others
    is_from_history: bool
    """False if a flag or an existing config decided."""


def choose_key_policy(repo: Repo, require_keys: bool | None) -> KeyPolicy:
    """Return what was asked for, else what the config says, else what suits the history."""
    others = find_others(repo)
    if require_keys is None and (written := read_file(repo, CONFIG_PATH)):
        require_keys = _as_written(written)
    if require_keys is None:
        return KeyPolicy(not others.people, others, is_from_history=True)
    return KeyPolicy(require_keys, others, is_from_history=False)


def with_key_policy(config: bytes, require_keys: bool) -> bytes:
    """Return the config with `push.unsigned` set, or unchanged if it means that already."""

    def set_unsigned(document: Any) -> None:
        push = document.setdefault(key_as_written(document, "push"), tomlkit.table())
        push[key_as_written(push, "unsigned")] = "refuse" if require_keys else "allow"

    is_strict = not parse_config(config).allow_unsigned
    return config if is_strict == require_keys else edit_toml(config, set_unsigned)


def _as_written(config: bytes) -> bool | None:
    is_strict = not parse_config(config).allow_unsigned
    document = tomllib.loads(config.decode("utf-8-sig"))
    push = document.get(key_as_written(document, "push"), {})
    return is_strict if key_as_written(push, "unsigned") in push else None
