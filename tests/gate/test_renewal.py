"""A sole maintainer's key that has expired may sign its own renewal, and nothing like it."""

import pytest

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.judge import judge_next
from tests.support.gate import entry
from tests.support.handmade_openpgp import CERTIFIES, Handmade, key_file
from tests.support.signatures import signed_bytes

PATH = f"{KEYS_PATH}/maintainer/ada.asc"
ADA, OTHER, SUBKEY = map(Handmade, ("ada", "other", "subkey"))
PRIMARY = ADA.certificate(CERTIFIES)
EXPIRED, RENEWED = (PRIMARY + ADA.subkey(SUBKEY, lifetime) for lifetime in (100, 0))


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        pytest.param(EXPIRED, RENEWED, True, id="renewed"),
        pytest.param(EXPIRED + OTHER.certificate(), RENEWED, True, id="beside a spare in its file"),
        pytest.param(EXPIRED, PRIMARY + ADA.subkey(SUBKEY, 200), False, id="still expired"),
        pytest.param(RENEWED + ADA.revocation(SUBKEY), RENEWED, False, id="unrevoked"),
        pytest.param(
            EXPIRED, OTHER.certificate() + OTHER.subkey(SUBKEY), False, id="under another key"
        ),
    ],
)
def test_what_is_a_renewal(clone, before, after, counts):
    clone.commit({PATH: key_file(before)})
    clone.commit({PATH: key_file(after), "log.md": entry(1)})
    payload = clone.run("git", "cat-file", "commit", "HEAD").stdout.encode()
    signed = signed_bytes(SUBKEY.sign(payload), payload=payload).decode()
    commit = clone.git("hash-object", "-w", "-t", "commit", "--stdin", input=signed)
    rules = {found.rule for found in judge_next(clone.open(), commit)}
    assert rules == (set() if counts else {"signature", "policy-change"})
