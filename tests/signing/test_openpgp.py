"""Verdicts are compared with gpg's, except where a test's name says that ours is stricter."""

import random
import time

import pytest

from gitaudit.signing.keyring import Keyring
from gitaudit.signing.public_keys import read_public_keys
from tests.support.keys import exported, gpg, openpgp_key
from tests.support.signatures import PAYLOAD, armoured, signed_commit, unarmoured

DAY = 86400
BORN = 1_700_000_000
STATES = {"GOODSIG": "good", "EXPKEYSIG": "expired", "REVKEYSIG": "revoked"}


def sign(key, *options, at=None):
    command = ("--armor", "--detach-sign", "--local-user", key.signing_key, *options)
    return gpg(*command, input=PAYLOAD.decode(), at=at).stdout.encode()


def ours(key, signature, payload=PAYLOAD, at=None):
    commit = signed_commit(signature, payload=payload)
    return Keyring({"developer/ada.asc": key.public}).check(commit, at or time.time())


def theirs(home, signature, payload=PAYLOAD, at=None):
    (home / "signature").write_bytes(signature)
    command = ("--status-fd=1", "--verify", home / "signature", "-")
    words = gpg(*command, input=payload.decode(), at=at, code=None).stdout.split()
    return next((state for word, state in STATES.items() if word in words), None)


def judge(home, key, signature, payload=PAYLOAD, at=None):
    state = ours(key, signature, payload, at).state
    assert theirs(home, signature, payload, at) == (state if state in STATES.values() else None)
    return state


def with_subkey(expires="never"):
    key = openpgp_key("ada", usage="cert", created=BORN)
    gpg("--quick-add-key", key.signing_key, "ed25519", "sign", expires, at=BORN)
    return exported(key)


def revoke(key, *selection):
    answers = "\n".join([*selection, "revkey", "y", "1", "", "y", "save", ""])
    gpg("--command-fd=0", "--edit-key", key.signing_key, input=answers)
    return exported(key)


@pytest.mark.parametrize("algorithm", ["ed25519", "rsa2048", "nistp256", "nistp384", "nistp521"])
def test_each_key_type_whole_and_corrupted(home, algorithm):
    key = openpgp_key("ada", algorithm)
    signature = sign(key)
    assert judge(home, key, signature) == "good"
    assert ours(key, signature).key.fingerprint == key.signing_key
    assert judge(home, key, signature, PAYLOAD + b"more\n") == "bad"
    data, chance = unarmoured(signature), random.Random(algorithm)
    assert judge(home, key, armoured(data, "PGP")) == "good"
    assert judge(home, key, armoured(data[:-1], "PGP")) == "bad"
    for position in chance.sample(range(len(data)), 20):
        flipped = bytearray(data)
        flipped[position] ^= 1 << chance.randrange(8)
        # gpg forgives some wrong length fields, so only one direction must hold.
        if theirs(home, damaged := armoured(flipped, "PGP")) != "good":
            assert ours(key, damaged).state != "good"


def test_a_wrong_checksum_is_bad(home):
    key = openpgp_key("ada")
    *above, checksum, end = sign(key).splitlines(keepends=True)
    wrong = b"=AAAA\n" if checksum != b"=AAAA\n" else b"=BBBB\n"
    assert judge(home, key, b"".join([*above, wrong, end])) == "bad"


def test_a_key_in_the_users_keyring_alone_is_unknown(home):
    key, signature = openpgp_key("ada"), sign(other := openpgp_key("bob"))
    assert theirs(home, signature) == "good"
    assert ours(key, signature).state == "unknown"
    assert other.signing_key in ours(key, signature).detail


def test_two_signatures_in_one_header_are_bad():
    key = openpgp_key("ada")
    signature = sign(key)
    assert ours(key, signature * 2).state == "bad"
    assert ours(key, armoured(unarmoured(signature) * 2, "PGP")).state == "bad"


def test_a_subkey_signs_for_its_primary_key(home):
    key = with_subkey()
    assert judge(home, key, signature := sign(key)) == "good"
    assert ours(key, signature).key.fingerprint == key.signing_key


@pytest.mark.parametrize(
    "make", [lambda: openpgp_key("ada", expires="1d", created=BORN), lambda: with_subkey("1d")]
)
def test_a_backdated_signature_does_not_revive_an_expired_key(home, make):
    key = make()
    signature = sign(key, at=BORN + 60)
    assert judge(home, key, signature, at=BORN + 120) == "good"
    assert judge(home, key, signature) == "expired"
    assert ours(key, signature).key.expires == BORN + DAY


@pytest.mark.parametrize("selection", [(), ("key 1",)])
def test_a_revoked_key_or_subkey(home, selection):
    key = with_subkey()
    signature = sign(key, at=BORN + 60)
    revoked = revoke(key, *selection)
    assert judge(home, revoked, signature) == "revoked"
    assert judge(home, revoked, signature, PAYLOAD + b"more\n") == "bad"


def test_renewal_keeps_the_fingerprint_and_the_old_signatures(home):
    old = openpgp_key("ada", expires="1d", created=BORN)
    early = sign(old, at=BORN + 60)
    gpg("--quick-set-expire", old.signing_key, "never", at=BORN + 2 * DAY)
    new, late = exported(old), sign(old)
    assert ours(old, late, at=BORN).state == "expired"
    assert ours(old, late).key.fingerprint == ours(new, late).key.fingerprint
    assert ours(new, early).state == "unsupported"
    merged = read_public_keys(new.public, "new").file(read_public_keys(old.public, "old").keys)
    both = new._replace(public=merged)
    assert (judge(home, both, early), judge(home, both, late)) == ("good", "good")


@pytest.mark.parametrize(
    ("options", "days_ahead", "cause"),
    [(("--textmode",), 0, "text mode"), (("--digest-algo=sha1",), 0, "SHA-1"), ((), 1, "future")],
)
def test_stricter_than_gpg_and_says_why(options, days_ahead, cause):
    key = openpgp_key("ada", "rsa2048" if "SHA" in cause else "ed25519", created=BORN)
    verdict = ours(key, sign(key, *options, at=time.time() + days_ahead * DAY))
    assert verdict.state == "unsupported" and cause in verdict.detail
