"""Signs a log entry, and verifies it wherever a merge, a squash or a rotation has moved it.

The last line is `- **Signature**: REPOSITORY SIGNATURE`. It covers the namespace, the repository's
id and the lines above it, with LF line ends.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

from gitaudit.log.entries import SIGNATURE_BULLET
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.verdict import Verdict

if TYPE_CHECKING:
    from gitaudit.git.repo import Repo
    from gitaudit.git.write import Signing

NAMESPACE = "gitaudit-entry"
_SIGNATURE_LINE = rb"(?m)^%s([0-9a-f]+) ([A-Za-z0-9+/=]+)$" % re.escape(SIGNATURE_BULLET.encode())


class SignedEntry(NamedTuple):
    text: bytes
    """The entry above its signature. Whatever someone added below that line is no part of it."""
    repository: str = ""
    """The id of the repository that it was signed for: see gate/repository_id.py."""
    signature: str = ""
    """Empty if the entry has none."""

    @property
    def payload(self) -> bytes:
        return f"{NAMESPACE} {self.repository}\n".encode() + self.text


def sign_entry(repo: "Repo", signing: "Signing", repository: str, entry: str) -> str:
    """Return a formatted entry with its signature. It must be masked already."""
    from gitaudit.signing.document import sign_document

    payload = SignedEntry(entry.encode(), repository).payload
    signature = sign_document(repo, signing, NAMESPACE, payload)
    return f"{entry}{SIGNATURE_BULLET}{repository} {signature}\n"


def split_signature(block: bytes) -> SignedEntry:
    """Split an entry, as `divide` returns it, at its signature."""
    found = re.search(_SIGNATURE_LINE, block)
    if not found:
        return SignedEntry(block + b"\n")
    return SignedEntry(block[: found.start()], found[1].decode(), found[2].decode())


def check_signature(entry: SignedEntry, keyring: Keyring, at: float) -> Verdict:
    """Verify an entry's signature. The caller must check its repository, and the key's role."""
    from gitaudit.signing.document import with_armour

    if not entry.signature:
        return Verdict("unsigned", None, "it has no signature")
    return keyring.check_document(entry.payload, with_armour(entry.signature), at, NAMESPACE)
