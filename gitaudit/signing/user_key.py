"""Finds the key with which the user signs."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.signing import key_store, ssh
from gitaudit.signing.programs import stop_signing_agents, user_gpg
from gitaudit.signing.public_keys import KeyBundle, read_public_keys
from gitaudit.signing.signer import try_signing, user_signing
from gitaudit.util.errors import GitauditError

_USE_ANOTHER_KEY = (
    "Or set user.signingKey to another key, or unset that and commit.gpgSign to have one made."
)


class UserKey(NamedTuple):
    public: KeyBundle
    settings: Mapping[str, str]
    """The git settings that make a plain `git commit` sign with it."""


def identity(repo: Repo) -> config.Identity:
    """Return the user's name and address, or raise an error if git has none."""
    found = config.committer(repo)
    if found is None:
        raise GitauditError(
            "git does not know who you are",
            'Run `git config --global user.name "Your Name"`, and the same for user.email.',
        )
    return found


def configured_key(repo: Repo) -> UserKey | None:
    """Return the key that git is set up to sign with, unless that is an X.509 certificate."""
    kind = repo.setting("gpg.format") or "openpgp"
    try:
        if kind == "x509" or not user_signing(repo):
            return None
        public = _configured_ssh(repo) if kind == "ssh" else _configured_openpgp(repo)
    finally:
        stop_signing_agents()
    return UserKey(public, {"commit.gpgSign": "true"})


def stored_keys() -> list[UserKey]:
    """Return the unrevoked keys that gitaudit made for the user, newest first."""
    return [stored(key) for key in key_store.user_keys() if not key.revoked_mark.exists()]


def stored(key: key_store.LocalKey) -> UserKey:
    """Return a key of the key store, with the settings that make git sign with it."""
    public = read_public_keys(key.public.read_bytes(), str(key.public))
    # Another program, such as a password manager's, would not know this key.
    return UserKey(
        public, {**_signs_with("ssh", str(key.private)), "gpg.ssh.program": "ssh-keygen"}
    )


def keyring_key(repo: Repo) -> UserKey | None:
    """Return the key in gpg's keyring for the user's address, which `git commit -S` would use."""
    home = os.environ.get("GNUPGHOME") or Path.home() / ".gnupg"
    if not (shutil.which(gpg_program(repo)) and os.path.isdir(home)):
        return None
    try:
        public = exported(repo, f"<{identity(repo).email}>")
    finally:
        stop_signing_agents()
    return public and UserKey(public, _signs_with("openpgp", public.fingerprints[0]))


def gpg_program(repo: Repo) -> str:
    return repo.setting("gpg.openpgp.program") or repo.setting("gpg.program") or "gpg"


def exported(repo: Repo, wanted: str) -> KeyBundle | None:
    """Return the public part of the user's first key by that name that can sign now."""
    gpg = user_gpg(gpg_program(repo))
    for key in gpg.list_keys(secret=True, keys=wanted.removesuffix("!")):
        if "S" in key["cap"]:
            text = gpg.export_keys(key["fingerprint"], minimal=True)
            return read_public_keys(text.encode(), f"your key {key['fingerprint']}")
    return None


def _signs_with(kind: str, key: str) -> dict[str, str]:
    return {"gpg.format": kind, "user.signingKey": key, "commit.gpgSign": "true"}


def _configured_openpgp(repo: Repo) -> KeyBundle:
    wanted = repo.setting("user.signingKey") or f"<{identity(repo).email}>"
    if public := exported(repo, wanted):
        return public
    raise GitauditError(
        f"git is set to sign with {wanted}, and gpg has no such key that can sign",
        f"Renew it if it has expired. {_USE_ANOTHER_KEY}",
    )


def _configured_ssh(repo: Repo) -> KeyBundle:
    named = config.get(repo, "user.signingKey", type="path") or ""
    if named.startswith(("key::", "ssh-")):
        return read_public_keys(named.removeprefix("key::").encode(), "user.signingKey")
    file = Path(repo.folder, named.removesuffix(".pub") + ".pub")
    if os.path.isfile(file):
        return read_public_keys(file.read_bytes(), str(file))
    if named and not os.path.isfile(Path(repo.folder, named)):
        raise GitauditError(
            f"git cannot sign: user.signingKey names {named}, and there is no such file",
            f"Restore the file if you can. {_USE_ANOTHER_KEY}",
        )
    # There is only a private key, or gpg.ssh.defaultKeyCommand. A signature holds its key.
    signing = user_signing(repo)
    assert signing
    _, [(_, signature)] = try_signing(repo, signing).signed_parts()
    return KeyBundle("ssh", [ssh.PublicKey(ssh.parse_signature(signature).issuer)])
