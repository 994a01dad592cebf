"""Verdicts are compared with gpg's, except where a test's name says that ours is stricter."""

import random
import time

import pysequoia
import pytest

from gitaudit.signing import packets
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.public_keys import read_public_keys
from gitaudit.util.errors import GitauditError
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


def sign_payload(key, at=None):
    command = ("--armor", "--detach-sign", "--local-user", key.signing_key)
    return gpg(*command, input=PAYLOAD.decode(), at=at).stdout.encode()


def keyring_with(public):
    return Keyring({f"developer/ada.{'asc' if b'PGP' in public else 'pub'}": public})


def state_of(public, signature, at=BORN):
    return keyring_with(public).check(signed_commit(signature), at).state


class TestOpenPGP:
    def test_a_version_6_key(self):
        secret = pysequoia.Tsk.generate("Ada", profile=pysequoia.Profile.RFC9580)
        signature = pysequoia.sign(secret.signer(), PAYLOAD, mode=pysequoia.SignatureMode.DETACHED)
        assert state_of(str(secret.extract_certificate()).encode(), signature) == "good"

    def test_only_a_signature_over_a_document_counts(self):
        key = openpgp_key("ada")
        primary, *_, self_signature = packets.split_packets(packets.key_blocks(key.public))
        for data, cause in [
            (b"", "exactly one signature"),
            (primary.whole, "exactly one signature"),
            (self_signature.whole, "over a document"),
        ]:
            verdict = keyring_with(key.public).check(signed_commit(armoured(data, "PGP")), 0)
            assert verdict.state == "bad" and cause in verdict.detail

    def test_a_key_that_cannot_sign_is_no_key(self):
        public = openpgp_key("ada", usage="cert").public
        assert keyring_with(public).keys == []
        with pytest.raises(GitauditError, match="cannot sign"):
            read_public_keys(public, "ada.asc")

    def test_each_subkey_expires_at_its_own_second_and_never_after_its_key(self):
        key = openpgp_key("ada", usage="cert", expires="3d", created=BORN)
        signatures = []
        for age, life in enumerate(["1d", "9d"]):
            gpg("--quick-add-key", key.signing_key, "ed25519", "sign", life, at=BORN + age)
            signatures.append(sign_payload(key, at=BORN + 60))
        public = exported(key).public
        assert keyring_with(public).keys[0].expires == BORN + 3 * DAY
        for signature, end in zip(signatures, [BORN + DAY, BORN + 3 * DAY], strict=True):
            assert state_of(public, signature, end - 1) == "good"
            assert state_of(public, signature, end) == "expired"

    def test_a_subkeys_newest_binding_counts_and_revoking_one_spares_another(self):
        key = openpgp_key("ada", usage="cert", created=BORN)
        gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "1d", at=BORN)
        old, signature = exported(key), sign_payload(key, at=BORN + 60)
        gpg("--quick-set-expire", key.signing_key, "never", "*", at=BORN + 120)
        gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "never", at=BORN + 180)
        answers = "key 2\nrevkey\ny\n1\n\ny\nsave\n"
        gpg("--command-fd=0", "--edit-key", key.signing_key, input=answers)
        renewed = read_public_keys(exported(key).public, "new")
        public = renewed.file(read_public_keys(old.public, "old").keys)
        assert state_of(public, signature, time.time()) == "good"
