"""SSH's wire format: each field is a four-byte length and that many bytes (RFC 4251)."""

from gitaudit.signing.verdict import Malformed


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
