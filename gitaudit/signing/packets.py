"""OpenPGP's armour and packet framing (RFC 9580, sections 6 and 4.2).

Reading these here finds a signer among many keys without loading one, and keeps compressed
packets, which can unpack without bound, away from the library.
"""

import binascii
import re
from collections.abc import Iterator
from hashlib import sha1, sha256
from typing import NamedTuple

from gitaudit.signing.verdict import Malformed

SIGNATURE, PUBLIC_KEY, PUBLIC_SUBKEY, USER_ID, USER_ATTRIBUTE = 2, 6, 14, 13, 17

_KEY_BLOCK = (
    rb"(?m)^[ \t]*-----BEGIN PGP PUBLIC KEY BLOCK-----(?:\s*+[\w-]++:.*+)*+([^-]*+)-----END PGP "
)


class Packet(NamedTuple):
    tag: int
    body: bytes
    whole: bytes

    @property
    def key_id(self) -> str:
        """Return the short id by which a signature may refer to this key packet."""
        if self.body[:1] == b"\6":
            return sha256(b"\x9b" + len(self.body).to_bytes(4) + self.body).hexdigest()[:16]
        return sha1(b"\x99" + (len(self.body) & 0xFFFF).to_bytes(2) + self.body).hexdigest()[-16:]


def key_blocks(armoured: bytes) -> bytes:
    """Return the packets of every public key block in a file."""
    blocks = re.findall(_KEY_BLOCK, armoured)
    return b"".join(decode_base64(re.sub(rb"\n[ \t]*=\S{4}\s*\Z", b"", text)) for text in blocks)


def decode_base64(text: bytes) -> bytes:
    try:
        return binascii.a2b_base64(b"".join(text.split()), strict_mode=True)
    except binascii.Error:
        raise Malformed("its base64 text is damaged") from None


def split_packets(data: bytes) -> Iterator[Packet]:
    start = 0
    while start < len(data):
        tag, header, size = _header(data[start : start + 6].ljust(6))
        end = start + header + size
        if end > len(data):
            raise Malformed("a packet is cut short")
        yield Packet(tag, data[start + header : end], data[start:end])
        start = end


def _header(head: bytes) -> tuple[int, int, int]:
    """Return a packet's tag, and the sizes of its header and body."""
    first, second = head[0], head[1]
    if first >= 0xC0:
        if second < 192:
            return first & 0x3F, 2, second
        if second < 224:
            return first & 0x3F, 3, ((second - 192) << 8) + head[2] + 192
        if second == 255:
            return first & 0x3F, 6, int.from_bytes(head[2:6])
    elif first >= 0x80 and first & 3 != 3:
        width = 1 << (first & 3)
        return (first >> 2) & 0xF, 1 + width, int.from_bytes(head[1 : 1 + width])
    raise Malformed("a packet has no definite length")
