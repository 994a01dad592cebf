"""Sets how long OpenPGP keys last, and renews those whose private part is on this machine."""

import math
import re
import time
from typing import TYPE_CHECKING

from gitaudit.git.repo import Repo
from gitaudit.signing import key_store, user_key
from gitaudit.signing.keyring import parse_key_file
from gitaudit.signing.programs import run_program, scratch_gpg, stop_signing_agents, user_gpg
from gitaudit.signing.public_keys import KeyBundle, read_public_keys
from gitaudit.signing.verdict import Key
from gitaudit.util.errors import GitauditError
from gitaudit.util.times import parse_duration

if TYPE_CHECKING:
    from gnupg import GPG

_DAY = 86400
# Given a later expiry, gpg makes a key that has expired already.
_START_OF_2106 = 4_291_747_200


def renew(repo: Repo, key: Key, expires: str) -> KeyBundle:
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


def _renew_stored(local: key_store.LocalKey, expires: str) -> KeyBundle:
    with scratch_gpg() as gpg:
        gpg.import_keys(local.private.read_bytes())
        renewed = _set_expiry(gpg, local.fingerprint, expires)
        key_store.save_secret(gpg, local, local.fingerprint)
    local.public.write_bytes(renewed.file(parse_key_file(local.kind, local.public.read_bytes())))
    return renewed


def _set_expiry(gpg: "GPG", fingerprint: str, expires: str) -> KeyBundle:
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
    return read_public_keys(gpg.export_keys(fingerprint, minimal=True).encode(), fingerprint)


def parse_lifetime(typed: str) -> str:
    """Convert a lifetime that the user typed, such as `6m`, to gpg's syntax."""
    words = typed.strip().lower()
    if words == "never":
        return "0"
    seconds = _seconds_in(words)
    if not 0 < seconds < _START_OF_2106 - time.time():
        raise GitauditError(
            f"{typed!r} is not a lifetime",
            "Write it like 90d, 6m, 2y or never. It has to end before 2106.",
        )
    return f"{math.ceil(seconds / _DAY)}d"


def _seconds_in(words: str) -> float:
    """Return the seconds in a lifetime, or zero if it is invalid. As in gpg, `m` is months."""
    if found := re.fullmatch(r"(\d{1,9}) *(?:(y)(?:ears?|rs?)?|m(?:onths?|o)?)", words):
        return int(found[1]) * (365 if found[2] else 30) * _DAY
    try:
        return parse_duration(words)
    except GitauditError:
        return 0
