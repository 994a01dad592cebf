"""The policy: `.gitaudit/config.toml` and the keys, and which paths they guard."""

import os
from collections.abc import Mapping
from copy import copy

from gitaudit.config.config_toml import (
    CONFIG_PATH,
    FOLDER,
    KEYS_PATH,
    Config,
    Generated,
    parse_config,
)
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.git.diff import TreeEntry
from gitaudit.git.repo import Repo
from gitaudit.signing.keyring import Keyring
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import fold, literal_prefix, matcher, with_parents

MAX_KEY_FILES = 5_000
_KEY_FOLDER_DEPTH = 4


class Policy:
    """A config and its keys. An invalid config gives the defaults, with the reason in `error`."""

    def __init__(
        self, config: bytes | None, keys: Mapping[str, bytes], config_id: str | None = None
    ) -> None:
        self.config_id = config_id
        """The blob id of config.toml, if the policy was read from a tree that has one."""
        self.adopted = config is not None or bool(keys)
        self.keyring = Keyring(keys)
        self.has_keys = bool(self.keyring)
        self.error: GitauditError | None = None
        try:
            self.config = parse_config(config)
        except GitauditError as error:
            self.config, self.error = Config(), error
        log = self.config.log
        groups = self.config.generated
        self._groups = [(group, matcher(group.paths)) for group in groups]
        generated = [glob for group in groups for glob in group.paths]
        self.globs = [log.path, f"{log.archive}/*-log*.md", FOLDER, *generated]
        """The paths that are guarded for everyone. For agents, `protected` is guarded too."""
        self.is_protected = matcher([FOLDER, *self.config.protected])
        self.is_guarded = matcher([*self.globs, *self.config.protected])
        self.log_folders = _folders([log.path])
        self.generated_folders = _folders(generated)
        self.protected_folders = _folders(self.config.protected)
        self._folders = self.log_folders | self.generated_folders | self.protected_folders

    def group_of(self, path: str) -> Generated | None:
        """Return the group of generated files that a path belongs to."""
        return next((group for group, matches in self._groups if matches(path)), None)

    def concerns(self, path: str) -> bool:
        """Return whether a path is guarded, or is a folder above a guarded one."""
        return self.is_guarded(path) or fold(path) in self._folders

    def with_keys(self, keyring: Keyring) -> "Policy":
        """Return a policy with this one's config and other keys."""
        changed = copy(self)
        changed.keyring = keyring
        changed.has_keys = bool(keyring)
        return changed

    def or_raise(self) -> "Policy":
        """Return this policy, or raise its error if its config is invalid."""
        if self.error:
            raise self.error
        return self


def _folders(globs: list[str] | tuple[str, ...]) -> frozenset[str]:
    """Return the case-folded folders above the paths that these globs match."""
    paths = {path for glob in globs for path in with_parents(fold(literal_prefix(glob)))}
    return frozenset(paths - set(map(fold, globs)))


def is_policy_path(path: str) -> bool:
    name = fold(path)
    return name in (FOLDER, CONFIG_PATH, KEYS_PATH) or name.startswith(f"{KEYS_PATH}/")


class Policies:
    """Reads policies out of history, each distinct one once."""

    def __init__(self, store: BlobCache) -> None:
        self._store = store
        self._known: dict[tuple[TreeEntry | None, TreeEntry | None], Policy] = {}

    def at(self, tree: str | None) -> Policy:
        """Return the policy in a commit or tree, or the default one for None."""
        if tree is None:
            return Policy(None, {})
        trees = self._store.trees
        config = trees.file(tree, CONFIG_PATH)
        keys = trees.entry(tree, KEYS_PATH)
        if (config, keys) not in self._known:
            files = trees.files_in(tree, KEYS_PATH, _KEY_FOLDER_DEPTH, MAX_KEY_FILES)
            self._store.fetch([entry.id for entry in files.values()])
            self._known[config, keys] = Policy(
                self._store.read(config) if config else None,
                {path: self._store.read(entry) for path, entry in files.items()},
                config.id if config else None,
            )
        return self._known[config, keys]


def policy_at(repo: Repo, revision: str | None) -> Policy:
    """Return the policy in a commit, or the default one if there is no such commit."""
    found = repo.objects.read(f"{revision}^{{tree}}") if revision else None
    return Policies(BlobCache(repo)).at(found.id if found else None).or_raise()


def policy_in_folder(folder: str | os.PathLike[str]) -> Policy:
    """Return the policy in a folder laid out like `.gitaudit/`, or else the default one."""
    from pathlib import Path

    config = Path(folder, "config.toml")
    keys = Path(folder, "keys")
    files = {str(file.relative_to(keys)): file for file in keys.rglob("*") if file.is_file()}
    return Policy(
        config.read_bytes() if config.is_file() else None,
        {path: file.read_bytes() for path, file in files.items()},
    ).or_raise()
