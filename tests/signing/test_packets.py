import pytest

from gitaudit.signing import packets
from gitaudit.signing.verdict import Malformed


class TestPackets:
    @pytest.mark.parametrize(
        ("header", "size"),
        [
            ("c2 bf", 191),
            ("c2 c0 00", 192),
            ("c2 c5 fb", 1723),
            ("c2 df ff", 8383),
            ("c2 ff 00 01 86 a0", 100_000),
            ("88 ff", 255),
            ("89 01 02", 258),
            ("8a 00 01 86 a0", 100_000),
        ],
    )
    def test_each_way_to_write_a_length(self, header, size):
        body = b"x" * size
        whole = bytes.fromhex(header) + body
        assert list(packets.split_packets(whole * 2)) == [(packets.SIGNATURE, body, whole)] * 2
        with pytest.raises(Malformed, match="cut short"):
            list(packets.split_packets(whole[:-1]))

    @pytest.mark.parametrize("header", ["c2 e0", "c2 fe", "8b 00", "08 00"])
    def test_an_open_ended_length_is_refused(self, header):
        with pytest.raises(Malformed, match="no definite length"):
            next(packets.split_packets(bytes.fromhex(header) + bytes(20)))
