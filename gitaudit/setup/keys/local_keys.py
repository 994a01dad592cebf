"""Finds or makes the user's and the agent's keys on this machine."""

import itertools
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gitaudit.agents.registry import NAMES, adapter
from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.setup.keys.git_config import change_signing_settings
from gitaudit.signing import key_store, user_key
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.public_keys import KeyBundle, has_user_id, read_public_keys
from gitaudit.signing.signer import enrolled_agent_key
from gitaudit.signing.user_key import UserKey
from gitaudit.signing.verdict import Key
from gitaudit.util.errors import GitauditError

PassphraseNotice = Callable[[], None]
"""Called just before ssh-keygen asks for a passphrase. Without one, it does not ask."""


class NamedKey(NamedTuple):
    """A public key, with the name that it has or will get in the policy."""

    name: str
    public: KeyBundle
    listed: Key | None
    """The policy's entry, if the key is enrolled."""
    made: key_store.LocalKey | None = None
    """Set if it was made just now."""


def enrol_command(role: str, first: NamedKey, *more: NamedKey) -> str:
    """Return the command that a maintainer runs to enrol these keys."""
    words = ["gitaudit", "key", "add", role, first.name, first.public.keys[0].line]
    for key in more:
        words += ["--and", key.name, key.public.keys[0].line]
    return shlex.join(words)


def find_or_make_agent_keys(repo: Repo, keyring: Keyring, kind: str | None) -> list[NamedKey]:
    """Return a key for each agent CLI that is installed, and last the one for any other agent."""
    installed = [name for name in NAMES if shutil.which(adapter(name).program)]
    me = config.committer(repo)
    return [
        find_or_make_agent_key(keyring, agent, kind, email=me.email if me else None)
        for agent in (*installed, key_store.ANY_AGENT)
    ]


def find_or_make_agent_key(
    keyring: Keyring,
    agent: str = key_store.ANY_AGENT,
    kind: str | None = None,
    *,
    expires: str = "0",
    new: bool = False,
    email: str | None = None,
) -> NamedKey:
    """Return the agent's enrolled key, else its newest for this committer, else a new one."""
    enrolled = enrolled_agent_key(keyring, agent)
    listed = {key.fingerprint for key in keyring.keys}
    candidates = [
        key
        for key in key_store.agent_keys()
        if key.fingerprint not in listed and not key.revoked_mark.exists() and _suits(key, email)
    ]
    if enrolled:
        candidates.insert(0, enrolled[0])
    fitting = (
        key
        for key in candidates
        if key.owner == key_store.file_name(agent) and kind in (None, key.kind)
    )
    found = None if new else next(fitting, None)
    local = found or key_store.make_agent_key(agent, kind, expires, email)
    name = key_store.agent_key_name(agent)
    return _with_name(keyring, name, _public(local), None if found else local)


def _public(key: key_store.LocalKey) -> KeyBundle:
    return read_public_keys(key.public.read_bytes(), str(key.public))


def _suits(key: key_store.LocalKey, email: str | None) -> bool:
    return key.kind == "ssh" or not email or has_user_id(_public(key).keys[0], f"<{email}>")


def find_or_make_user_key(
    repo: Repo, keyring: Keyring, announce: PassphraseNotice | None, *, new: bool = False
) -> tuple[NamedKey, Callable[[], None]]:
    """Return the user's key, and a function that makes this clone sign with it.

    A key is made if the user has none, or if `new` is set.
    """
    me = user_key.identity(repo)
    made = None
    key = None if new else _users_key(repo, keyring)
    if key is None:
        if announce:
            announce()
        made = key_store.make_user_key(me.email, passphrase=bool(announce))
        key = user_key.stored(made)
    named_key = _with_name(keyring, key_store.file_name(me.name) or "user", key.public, made)
    return named_key, partial(_sign_with, repo, key)


def use_enrolled_key(repo: Repo, keyring: Keyring) -> Key | None:
    """Make this clone sign with the user's enrolled key, if there is one, and return it."""
    for key in _working_keys(repo):
        if (listed := _listed(keyring, key.public)) and listed.role != "revoked":
            _sign_with(repo, key)
            return listed
    return None


def local_fingerprints(repo: Repo) -> set[str]:
    """Return the fingerprints of the keys that can sign on this machine."""
    users = (key.public.fingerprints[0] for key in _working_keys(repo))
    return {*users, *(key.fingerprint for key in key_store.agent_keys())}


def _working_keys(repo: Repo) -> list[UserKey]:
    configured = None
    with suppress(GitauditError):  # a broken key must not stop the user making a new one
        configured = user_key.configured_key(repo)
    return [key for key in (configured, *user_key.stored_keys()) if key]


def _users_key(repo: Repo, keyring: Keyring) -> UserKey | None:
    """Return one of the user's unrevoked keys, preferring an enrolled one."""
    configured = user_key.configured_key(repo)
    keys = filter(None, [configured or user_key.keyring_key(repo), *user_key.stored_keys()])
    usable = [key for key in keys if _role(keyring, key) != "revoked"]
    return min(usable, key=lambda key: _role(keyring, key) is None, default=None)


def _role(keyring: Keyring, key: UserKey) -> str | None:
    listed = _listed(keyring, key.public)
    return listed.role if listed else None


def _sign_with(repo: Repo, key: UserKey) -> None:
    settings = dict(key.settings)
    if not repo.setting("gpg.ssh.program"):
        settings.pop("gpg.ssh.program", None)
    change_signing_settings(repo, settings)


def _listed(keyring: Keyring, public: KeyBundle) -> Key | None:
    return next((key for key in keyring.keys if key.fingerprint in public.fingerprints), None)


def _with_name(
    keyring: Keyring, name: str, public: KeyBundle, made: key_store.LocalKey | None
) -> NamedKey:
    if listed := _listed(keyring, public):
        return NamedKey(listed.name, public, listed)
    taken = {key.name.lower() for key in keyring.keys}
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return NamedKey(next(name for name in names if name not in taken), public, None, made)
