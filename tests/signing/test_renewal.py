import time

import pytest

from gitaudit.signing import key_store
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.renewal import parse_lifetime, renew
from gitaudit.util.errors import GitauditError
from tests.support.keys import exported, gpg, openpgp_key


@pytest.mark.parametrize(
    ("typed", "for_gpg"),
    [
        (" Never ", "0"),
        ("90d", "90d"),
        ("2 years", "730d"),
        ("6m", "180d"),
        ("120m", "3600d"),
        ("36h", "2d"),
        ("1s", "1d"),
    ],
)
def test_as_people_type_it(typed, for_gpg):
    assert parse_lifetime(typed) == for_gpg


@pytest.mark.parametrize("typed", ["", "soon", "0d", "0y", "2 yearly", "99y", "999m", "40000d"])
def test_nonsense_and_what_gpg_would_turn_into_an_expired_key(typed):
    with pytest.raises(GitauditError, match="not a lifetime"):
        parse_lifetime(typed)


def listed(public):
    return Keyring({"agent/a.asc": public}).keys[0]


def test_renewal_moves_the_expiry_of_a_signing_subkey(clone):
    key = openpgp_key("ada", usage="cert", created=1_700_000_000)
    gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "1d", at=1_700_000_000)
    old = listed(exported(key).public)
    assert old.expires and listed(renew(clone.open(), old, "0").file()).expires is None
    with pytest.raises(GitauditError, match="not on this machine"):
        renew(clone.open(), old._replace(fingerprint="A" * 40), "0")


def test_renewal_reaches_the_private_file_that_the_loop_signs_with(clone):
    local = key_store.make_agent_key("claude", "openpgp", "1d")
    before = local.private.read_bytes()
    renew(clone.open(), listed(local.public.read_bytes()), "1y")
    assert local.private.read_bytes() != before and not local.has_passphrase
    assert listed(local.public.read_bytes()).expires > time.time() + 300 * 86400


def test_renewal_spares_a_subkey_that_is_revoked_or_does_not_sign(clone):
    key = openpgp_key("ada", expires="1d", created=1_700_000_000)
    gpg("--quick-add-key", key.signing_key, "cv25519", "encr", "1d", at=1_700_000_000)
    gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "1d", at=1_700_000_000)
    gpg("--command-fd=0", "--edit-key", key.signing_key, input="key 2\nrevkey\ny\n1\n\ny\nsave\n")
    renew(clone.open(), listed(key.public), "0")
    rows = [line.split(":") for line in gpg("--with-colons", "--list-keys").stdout.splitlines()]
    assert [row[6] for row in rows if row[0] == "sub"] == ["1700086400"] * 2
