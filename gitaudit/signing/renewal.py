"""Sets how long OpenPGP keys last, and renews those whose private part is on this machine."""

from typing import TYPE_CHECKING

from gitaudit.git.repo import Repo
from gitaudit.signing import key_store, user_key
from gitaudit.signing.keyring import parse_key_file
from gitaudit.signing.programs import run_program, scratch_gpg, stop_signing_agents, user_gpg
from gitaudit.signing.public_keys import Offered, read_offered
from gitaudit.signing.verdict import Key
from gitaudit.util.errors import GitauditError

if TYPE_CHECKING:
    from gnupg import GPG


def renew(repo: Repo, key: Key, expires: str) -> Offered:
    """Move a key's expiry, and return its new public key. `expires` is in gpg's syntax."""
    if key.kind == "ssh":
        raise GitauditError(
            f"{key.name} is an SSH key, which never expires",
            "To replace it, run `gitaudit key make --new`, then retire this one.",
        )
    for local in key_store.agent_keys():
        if local.fingerprint == key.fingerprint:
            return _renew_stored(local, expires)
    try:
        return _set_expiry(user_gpg(user_key.gpg_program(repo)), key.fingerprint, expires)
    finally:
        stop_signing_agents()


def _renew_stored(local: key_store.LocalKey, expires: str) -> Offered:
    with scratch_gpg() as gpg:
        gpg.import_keys(local.private.read_bytes())
        renewed = _set_expiry(gpg, local.fingerprint, expires)
        key_store.save_secret(gpg, local, local.fingerprint)
    local.public.write_bytes(renewed.file(parse_key_file(local.kind, local.public.read_bytes())))
    return renewed


def _set_expiry(gpg: "GPG", fingerprint: str, expires: str) -> Offered:
    keys = gpg.list_keys(secret=True, keys=fingerprint)
    if not keys:
        raise GitauditError(
            f"the private part of {fingerprint} is not on this machine",
            "Its holder runs this, and sends a maintainer the command that it prints.",
        )
    home = ["--homedir", gpg.gnupghome] if gpg.gnupghome else []
    command = [gpg.gpgbinary, *home, "--batch", "--quick-set-expire", fingerprint, expires]
    run_program(*command)
    subkeys = keys[0].get("subkey_info", {}).values()
    if signing := [
        sub["fingerprint"] for sub in subkeys if "s" in sub["cap"] and sub["trust"] != "r"
    ]:
        run_program(*command, *signing)
    return read_offered(gpg.export_keys(fingerprint, minimal=True).encode(), fingerprint)
