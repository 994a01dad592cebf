"""The arithmetic behind each type of SSH key."""

from collections.abc import Callable
from hashlib import sha256

from gitaudit.signing.ssh_wire import unpack
from gitaudit.signing.verdict import Malformed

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
