"""SSH keys and signatures (OpenSSH's PROTOCOL.sshsig and PROTOCOL.u2f), checked in process."""

import hashlib
import re
from binascii import b2a_base64
from functools import cached_property
from typing import NamedTuple

from gitaudit.signing.packets import decode_base64
from gitaudit.signing.ssh_algorithms import KEY_TYPES, Verifier, load_verifier
from gitaudit.signing.ssh_wire import pack, unpack
from gitaudit.signing.verdict import Malformed, Standing, Unsupported

_BEGIN, _END = b"-----BEGIN SSH SIGNATURE-----\n", b"\n-----END SSH SIGNATURE-----\n"
_MAGIC = b"SSHSIG"
_NAMESPACE = b"git"
_HASHES = {b"sha256": hashlib.sha256, b"sha512": hashlib.sha512}
_PREAMBLES = {name: _MAGIC + pack(_NAMESPACE, b"", name) for name in _HASHES}
_KEY_LINE = re.compile(rb"((?:ssh|ecdsa|sk)-\S+)[ \t]+(AAAA\S+)")


class Signature(NamedTuple):
    issuer: bytes
    """The whole public key of the signer."""
    hash_name: bytes
    value: bytes

    @property
    def signer(self) -> str:
        return _fingerprint(self.issuer)


def parse_signature(armoured: bytes) -> Signature:
    if not (armoured.startswith(_BEGIN) and armoured.endswith(_END)):
        raise Malformed("it is not one armoured signature")
    data = decode_base64(armoured[len(_BEGIN) : -len(_END)])
    if not data.startswith(_MAGIC) or int.from_bytes(data[6:10]) > 1:
        raise Malformed("it is not an SSH signature of version 1")
    (issuer, namespace, _reserved, hash_name, value), rest = unpack(data[10:], 5)
    if rest:
        raise Malformed("it has bytes left over")
    if namespace != _NAMESPACE:
        raise Malformed("it was made for something other than git")
    if hash_name not in _HASHES:
        raise Malformed("it names an unknown hash")
    _key_type(issuer)
    return Signature(issuer, hash_name, value)


def parse_keys(data: bytes) -> list["PublicKey"]:
    """Return the keys of a `.pub` file, one to a line."""
    keys = []
    for line in map(bytes.strip, data.splitlines()):
        if line and not line.startswith(b"#"):
            found = _KEY_LINE.match(line)
            if not found:
                raise Malformed("it has a line that is no SSH public key")
            blob = decode_base64(found[2])
            if _key_type(blob) != found[1]:
                raise Malformed("it holds a damaged key")
            keys.append(PublicKey(blob))
    if not keys:
        raise Malformed("it holds no SSH public key")
    return keys


class PublicKey:
    expires = None

    def __init__(self, blob: bytes) -> None:
        self._blob = blob
        self.issuers = [blob]

    @cached_property
    def fingerprint(self) -> str:
        return _fingerprint(self._blob)

    @property
    def line(self) -> str:
        """Return the key as a line of a `.pub` file, with no comment."""
        return (_key_type(self._blob) + b" " + b2a_base64(self._blob, newline=False)).decode()

    def check_usable(self) -> None:
        self._verifier(b"", b"")

    def standing(self, signature: Signature, payload: bytes) -> Standing | None:
        """Verify a signature. Return the key's validity, or None if this key did not make it."""
        digest = _HASHES[signature.hash_name](payload).digest()
        signed = _PREAMBLES[signature.hash_name] + len(digest).to_bytes(4) + digest
        return _ALWAYS_VALID if self._verifier(signature.value, signed) else None

    @cached_property
    def _verifier(self) -> Verifier:
        return load_verifier(self._blob)


_ALWAYS_VALID = Standing(expires=None, revoked=False)


def _key_type(blob: bytes) -> bytes:
    (name,), _ = unpack(blob, 1)
    if name not in KEY_TYPES:
        kind = "an SSH certificate" if b"-cert-" in name else name[:40].decode(errors="replace")
        raise Unsupported(f"its key is {kind}, which gitaudit does not check")
    return name


def _fingerprint(blob: bytes) -> str:
    return "SHA256:" + b2a_base64(hashlib.sha256(blob).digest()).decode().rstrip("=\n")
