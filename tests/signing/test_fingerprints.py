import pytest

from gitaudit.gate.verify import verify
from gitaudit.signing.keyring import whole_fingerprint
from gitaudit.util.errors import GitauditError
from tests.support.keys import adopt

OPENPGP, SSH = "ABCD1234" * 5, "SHA256:" + "aB+/" * 10 + "xyz"


@pytest.mark.parametrize(
    ("typed", "fingerprint"),
    [
        (" abcd 1234" * 5, OPENPGP),
        (f"0x{OPENPGP}", OPENPGP),
        ("abcd1234" * 8, "ABCD1234" * 8),
        (SSH.replace("SHA", "sha"), SSH),
        (f"{SSH}=\r\n", SSH),
    ],
)
def test_as_people_paste_them(typed, fingerprint):
    assert whole_fingerprint(typed) == fingerprint


@pytest.mark.parametrize(
    "typed", ["", OPENPGP[-16:], SSH[:-1], SSH.removeprefix("SHA256:"), OPENPGP + "A", SSH + "A"]
)
def test_a_part_or_more_is_no_fingerprint(typed):
    with pytest.raises(GitauditError, match="not a whole fingerprint"):
        whole_fingerprint(typed)


def test_verify_takes_a_part_for_a_wrong_call_and_not_for_a_forgery(clone):
    team = adopt(clone)
    with pytest.raises(GitauditError, match="not a whole fingerprint"):
        verify(clone.open(), root_keys=[team.maintainer.fingerprint[:20]])
