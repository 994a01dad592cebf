"""Reads public keys as people hand them over: in a file, or as one word on a command line."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.signing import openpgp
from gitaudit.signing.keyring import PublicKey, parse_key_file
from gitaudit.signing.packets import decode_base64
from gitaudit.signing.verdict import Malformed
from gitaudit.util.errors import GitauditError


class KeyBundle(NamedTuple):
    """The keys of one holder, all of one kind."""

    kind: str
    keys: Sequence[PublicKey]

    @property
    def fingerprints(self) -> list[str]:
        return [key.fingerprint for key in self.keys]

    def file(self, older: Sequence[PublicKey] = ()) -> bytes:
        """Return a key file that holds these keys, merged with those of its `older` version."""
        copies: dict[str, list[PublicKey]] = {}
        for key in (*older, *self.keys):
            copies.setdefault(key.fingerprint, []).append(key)
        return b"".join(map(_text, copies.values()))


def has_user_id(key: PublicKey, text: str) -> bool:
    """Return whether it is an OpenPGP key with `text` in one of its user ids."""
    user_ids = key.user_ids if isinstance(key, openpgp.PublicKey) else []
    return any(text.lower() in user_id.lower() for user_id in user_ids)


def read_public_keys(data: bytes, source: str) -> KeyBundle:
    """Parse public keys and check that they can sign. Errors call the data `source`."""
    prefix = openpgp.LINE_PREFIX.encode()
    try:
        if data.strip().startswith(prefix):
            binary = decode_base64(data.strip().removeprefix(prefix))
            bundle = KeyBundle("openpgp", openpgp.group_keys(binary))
        else:
            kind = "openpgp" if re.search(rb"-----BEGIN\W+PGP", data) else "ssh"
            bundle = KeyBundle(kind, parse_key_file(kind, data))
        for key in bundle.keys:
            key.check_usable()
    except Malformed as error:
        raise GitauditError(
            f"{source} cannot be enrolled: {error}",
            "Give an SSH .pub file, or what `gpg --export --armor KEY` prints.",
        ) from None
    return bundle


def _text(copies: list[PublicKey]) -> bytes:
    newest = copies[-1]
    if isinstance(newest, openpgp.PublicKey):
        return newest.armoured(*(old for old in copies[:-1] if isinstance(old, openpgp.PublicKey)))
    return f"{newest.line}\n".encode()
