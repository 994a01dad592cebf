"""Fingerprints as people type or paste them."""

import re

from gitaudit.util.errors import GitauditError


def whole_fingerprint(written: str) -> str:
    """Return a typed or pasted fingerprint as `Key.fingerprint` spells it.

    A short key id is refused, since another key can be made to share it.
    """
    word = "".join(written.split())
    if found := re.fullmatch("(?:0x)?([0-9a-f]{40}|[0-9a-f]{64})", word, re.IGNORECASE):
        return found[1].upper()
    if found := re.fullmatch("(?i:SHA256):([A-Za-z0-9+/]{43})=?", word):
        return f"SHA256:{found[1]}"
    raise GitauditError(
        f"the root key {written!r} is not a whole fingerprint",
        "Copy a maintainer's from `gitaudit key list`.",
    )
