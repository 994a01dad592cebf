"""SSH keys and signatures (OpenSSH's PROTOCOL.sshsig and PROTOCOL.u2f), checked in process."""

import re
from binascii import b2a_base64
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256, sha512
from typing import NamedTuple

from gitaudit.signing.packets import decode_base64
from gitaudit.signing.verdict import Malformed, Unsupported, Validity

_BEGIN, _END = b"-----BEGIN SSH SIGNATURE-----\n", b"\n-----END SSH SIGNATURE-----\n"
_MAGIC = b"SSHSIG"
_HASHES = {b"sha256": sha256, b"sha512": sha512}
_KEY_LINE = re.compile(rb"((?:ssh|ecdsa|sk)-\S+)[ \t]+(AAAA\S+)")

_ALWAYS_VALID = Validity(expires=None, revoked=False)
Verifier = Callable[[bytes, bytes], bool]
"""Given a signature's value and the signed bytes, tells whether they match."""
_Check = Callable[[bytes, bytes, bytes], None]
"""Given the algorithm's name, the bare signature and the signed bytes, raises unless they match."""
# Each type, and the number of fields in its public key, the type's own name included.
KEY_TYPES = {
    b"ssh-ed25519": 2,
    b"ssh-rsa": 3,
    b"ecdsa-sha2-nistp256": 3,
    b"ecdsa-sha2-nistp384": 3,
    b"ecdsa-sha2-nistp521": 3,
    b"sk-ssh-ed25519@openssh.com": 3,
    b"sk-ecdsa-sha2-nistp256@openssh.com": 4,
}
_RSA_BITS = range(1024, 16384 + 1)  # as OpenSSH allows
_FLAGS_AND_COUNTER = 5


class Signature(NamedTuple):
    issuer: bytes
    """The whole public key of the signer."""
    hash_name: bytes
    value: bytes
    namespace: bytes

    @property
    def signer(self) -> str:
        return _fingerprint(self.issuer)


def parse_signature(armoured: bytes, purpose: str = "git") -> Signature:
    if not (armoured.startswith(_BEGIN) and armoured.endswith(_END)):
        raise Malformed("it is not one armoured signature")
    data = decode_base64(armoured[len(_BEGIN) : -len(_END)])
    if not data.startswith(_MAGIC) or int.from_bytes(data[6:10]) > 1:
        raise Malformed("it is not an SSH signature of version 1")
    (issuer, namespace, _reserved, hash_name, value), rest = unpack(data[10:], 5)
    if rest:
        raise Malformed("it has bytes left over")
    if namespace != purpose.encode():
        raise Malformed(f"it was made for something other than {purpose}")
    if hash_name not in _HASHES:
        raise Malformed("it names an unknown hash")
    _key_type(issuer)
    return Signature(issuer, hash_name, value, namespace)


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

    def verify(self, signature: Signature, payload: bytes) -> Validity | None:
        """Verify a signature. Return the key's validity, or None if this key did not make it."""
        digest = _HASHES[signature.hash_name](payload).digest()
        signed = _MAGIC + pack(signature.namespace, b"", signature.hash_name, digest)
        return _ALWAYS_VALID if self._verifier(signature.value, signed) else None

    @cached_property
    def _verifier(self) -> Verifier:
        return load_verifier(self._blob)


def _key_type(blob: bytes) -> bytes:
    (name,), _ = unpack(blob, 1)
    if name not in KEY_TYPES:
        kind = "an SSH certificate" if b"-cert-" in name else name[:40].decode(errors="replace")
        raise Unsupported(f"its key is {kind}, which gitaudit does not check")
    return name


def _fingerprint(blob: bytes) -> str:
    return "SHA256:" + b2a_base64(sha256(blob).digest()).decode().rstrip("=\n")


def pack(*fields: bytes) -> bytes:
    """Encode fields as SSH does: each is a four-byte length and that many bytes (RFC 4251)."""
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def unpack(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """Decode the first `count` fields, and return them with the bytes that follow."""
    fields, end = [], 0
    for _ in range(count):
        start = end + 4
        end = start + int.from_bytes(data[end:start])
        fields.append(data[start:end])
    if end > len(data):
        raise Malformed("it is cut short")
    return fields, data[end:]


def load_verifier(blob: bytes) -> Verifier:
    """Return a function that verifies signatures with this public key."""
    from cryptography.exceptions import InvalidSignature

    (key_type,), _ = unpack(blob, 1)
    fields, rest = unpack(blob, KEY_TYPES[key_type])
    on_token = key_type.startswith(b"sk-")
    tail_length = _FLAGS_AND_COUNTER if on_token else 0
    is_rsa = key_type == b"ssh-rsa"
    algorithms = (b"rsa-sha2-256", b"rsa-sha2-512") if is_rsa else (key_type,)
    try:
        if rest:
            raise ValueError
        if is_rsa:
            check = _rsa(fields)
        elif b"ecdsa" in key_type:
            check = _ecdsa(fields)
        else:
            check = _ed25519(fields)
    except ValueError:
        raise Malformed("it holds a damaged key, or an RSA key under 1024 bits") from None

    def verify(value: bytes, signed: bytes) -> bool:
        try:
            (algorithm, signature), tail = unpack(value, 2)
            if algorithm not in algorithms or len(tail) != tail_length:
                return False
            if on_token:
                signed = sha256(fields[-1]).digest() + tail + sha256(signed).digest()
            check(algorithm, signature, signed)
        except (InvalidSignature, ValueError):
            return False
        return True

    return verify


def _ed25519(fields: list[bytes]) -> _Check:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    key = Ed25519PublicKey.from_public_bytes(fields[1])
    return lambda _, signature, signed: key.verify(signature, signed)


def _rsa(fields: list[bytes]) -> _Check:
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import padding, rsa

    exponent, modulus = map(_positive, fields[1:])
    if modulus.bit_length() not in _RSA_BITS:
        raise ValueError
    key = rsa.RSAPublicNumbers(exponent, modulus).public_key()
    width = (key.key_size + 7) // 8

    def check(algorithm: bytes, signature: bytes, signed: bytes) -> None:
        digest = hashes.SHA512() if algorithm.endswith(b"512") else hashes.SHA256()
        # Some signers drop leading zeros, and OpenSSH puts them back.
        key.verify(signature.rjust(width, b"\0"), signed, padding.PKCS1v15(), digest)

    return check


def _ecdsa(fields: list[bytes]) -> _Check:
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, utils

    key_type, curve_name, point = fields[:3]
    curves: dict[bytes, tuple[ec.EllipticCurve, hashes.HashAlgorithm]] = {
        b"nistp256": (ec.SECP256R1(), hashes.SHA256()),
        b"nistp384": (ec.SECP384R1(), hashes.SHA384()),
        b"nistp521": (ec.SECP521R1(), hashes.SHA512()),
    }
    if curve_name not in curves or curve_name not in key_type:
        raise ValueError
    curve, digest = curves[curve_name]
    key = ec.EllipticCurvePublicKey.from_encoded_point(curve, point)
    scheme = ec.ECDSA(digest)

    def check(_: bytes, signature: bytes, signed: bytes) -> None:
        numbers, rest = unpack(signature, 2)
        if rest:
            raise ValueError
        key.verify(utils.encode_dss_signature(*map(_positive, numbers)), signed, scheme)

    return check


def _positive(field: bytes) -> int:
    number = int.from_bytes(field, signed=True)
    if number <= 0:
        raise ValueError
    return number
