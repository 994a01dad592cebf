"""Commits with any signature, and a security key in software, since a test has no token."""

import base64
import hashlib

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils

from gitaudit.git.commit import Commit
from gitaudit.signing.ssh import pack

PAYLOAD = (
    b"tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\n"
    b"author A <a@example.com> 1700000000 +0000\n"
    b"committer A <a@example.com> 1700000000 +0000\n"
    b"\nA subject\n"
)


def signed_bytes(*signatures, payload=PAYLOAD, header=b"gpgsig"):
    head, _, body = payload.partition(b"\n\n")
    lines = [header + b" " + text.rstrip(b"\n").replace(b"\n", b"\n ") for text in signatures]
    return b"\n".join([head, *lines]) + b"\n\n" + body


def signed_commit(*signatures, **options):
    return Commit("0" * 40, signed_bytes(*signatures, **options))


def armoured(data, kind="SSH"):
    blank_line = b"\n" * (kind == "PGP")
    begin, end = (f"-----{edge} {kind} SIGNATURE-----\n".encode() for edge in ("BEGIN", "END"))
    return begin + blank_line + base64.encodebytes(data) + end


def unarmoured(text):
    lines = [line for line in text.splitlines() if not line.startswith(b"-----")]
    checksum = len(lines[-1]) == 5 and lines[-1].startswith(b"=")
    return base64.b64decode(b"".join(lines[:-1] if checksum else lines))


class SecurityKey:
    """Signs as a FIDO token does under OpenSSH. The same `secret` gives the same signatures."""

    def __init__(self, algorithm, secret=7):
        if algorithm == "ed25519":
            self.type = b"sk-ssh-ed25519@openssh.com"
            self._key = ed25519.Ed25519PrivateKey.from_private_bytes(secret.to_bytes(32))
            fields = [self._key.public_key().public_bytes_raw()]
        else:
            self.type = b"sk-ecdsa-sha2-nistp256@openssh.com"
            self._key = ec.derive_private_key(secret, ec.SECP256R1())
            form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
            fields = [b"nistp256", self._key.public_key().public_bytes(*form)]
        self._blob = pack(self.type, *fields, b"ssh:")
        self.public = self.type + b" " + base64.b64encode(self._blob) + b"\n"

    def sign(self, payload=PAYLOAD):
        about = pack(b"git", b"", b"sha512")
        message = b"SSHSIG" + about + pack(hashlib.sha512(payload).digest())
        touched = b"\1" + (42).to_bytes(4)
        signed = hashlib.sha256(b"ssh:").digest() + touched + hashlib.sha256(message).digest()
        if isinstance(self._key, ed25519.Ed25519PrivateKey):
            value = self._key.sign(signed)
        else:
            scheme = ec.ECDSA(hashes.SHA256(), deterministic_signing=True)
            numbers = utils.decode_dss_signature(self._key.sign(signed, scheme))
            value = pack(*(number.to_bytes(number.bit_length() // 8 + 1) for number in numbers))
        signature = pack(pack(self.type, value) + touched)
        return armoured(b"SSHSIG" + (1).to_bytes(4) + pack(self._blob) + about + signature)
