"""OpenPGP version 4 packets put together by hand (RFC 9580), for what gpg would never write."""

import base64
from hashlib import sha1, sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.signatures import PAYLOAD, armoured

BORN = 1_700_000_000
_EDDSA, _SHA256, _ED25519 = 22, 8, bytes.fromhex("09 2b06010401da470f01")
_CREATED, _LIFETIME, _KEY_ID, _FLAGS, _EMBEDDED, _FINGERPRINT = 2, 9, 16, 27, 32, 33
CERTIFIES, SIGNS = b"\1", b"\2"
USER_ID = b"A Lovelace"  # in a signature packet, that second byte would mean a revocation


def packet(tag, body):
    return bytes([0xC0 | tag, 255]) + len(body).to_bytes(4) + body


def key_file(*packets):
    begin, end = (b"-----%s PGP PUBLIC KEY BLOCK-----\n" % edge for edge in (b"BEGIN", b"END"))
    return begin + b"\n" + base64.encodebytes(b"".join(packets)) + end


def _number(data):
    bits = int.from_bytes(data).bit_length()
    return bits.to_bytes(2) + data.lstrip(b"\0")


def _subpackets(fields):
    data = b"".join(bytes([len(value) + 1, kind]) + value for kind, value in fields)
    return len(data).to_bytes(2) + data


class Handmade:
    """An Ed25519 key, the same for the same name. Times are in seconds after `BORN`."""

    def __init__(self, name):
        self._secret = Ed25519PrivateKey.from_private_bytes(sha256(name.encode()).digest())
        point = _number(b"\x40" + self._secret.public_key().public_bytes_raw())
        self._body = b"\4" + BORN.to_bytes(4) + bytes([_EDDSA]) + _ED25519 + point
        self._hashed = b"\x99" + len(self._body).to_bytes(2) + self._body
        fingerprint = sha1(self._hashed).digest()
        self.by_fingerprint = (_FINGERPRINT, b"\4" + fingerprint)
        self.by_key_id = (_KEY_ID, fingerprint[-8:])

    def certificate(self, flags=SIGNS, lifetime=0, at=0, names=None):
        """This as a primary key, with its user id and self-signature."""
        vouching = self.vouch_for(self, flags, lifetime, at, names)
        return packet(6, self._body) + packet(13, USER_ID) + vouching

    def vouch_for(self, key, flags=SIGNS, lifetime=0, at=0, names=None):
        signed = key._hashed + b"\xb4" + len(USER_ID).to_bytes(4) + USER_ID
        fields = [(_FLAGS, flags), (_LIFETIME, lifetime.to_bytes(4))]
        return packet(2, self._signature(0x13, signed, at, names, fields))

    def subkey(self, subkey, lifetime=0, at=0):
        return packet(14, subkey._body) + self.binding(subkey, lifetime, at)

    def binding(self, subkey, lifetime=0, at=0):
        both = self._hashed + subkey._hashed
        consent = (_EMBEDDED, subkey._signature(0x19, both, at))
        fields = [(_FLAGS, SIGNS), (_LIFETIME, lifetime.to_bytes(4)), consent]
        return packet(2, self._signature(0x18, both, at, None, fields))

    def revocation(self, subkey):
        return packet(2, self._signature(0x28, self._hashed + subkey._hashed, 1))

    def sign(self, payload=PAYLOAD, at=60, names=None):
        """`names` are the signature's claims about who made it."""
        return armoured(packet(2, self._signature(0, payload, at, names)), "PGP")

    def _signature(self, kind, signed, at, names=None, fields=()):
        names = [self.by_fingerprint] if names is None else names
        fields = [(_CREATED, (BORN + at).to_bytes(4)), *names, *fields]
        head = bytes([4, kind, _EDDSA, _SHA256]) + _subpackets(fields)
        digest = sha256(signed + head + b"\4\xff" + len(head).to_bytes(4)).digest()
        value = self._secret.sign(digest)
        return head + _subpackets([]) + digest[:2] + _number(value[:32]) + _number(value[32:])
