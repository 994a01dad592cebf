"""SSH's wire format: each field is a four-byte length and that many bytes (RFC 4251)."""

from gitaudit.signing.verdict import Malformed


def pack(*fields: bytes) -> bytes:
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def unpack(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """The first `count` fields, and what follows them."""
    fields, end = [], 0
    for _ in range(count):
        start = end + 4
        end = start + int.from_bytes(data[end:start])
        fields.append(data[start:end])
    if end > len(data):
        raise Malformed("it is cut short")
    return fields, data[end:]
