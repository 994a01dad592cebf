"""Which key made a signature, and whether it counted then."""

import pytest

from gitaudit.signing.keyring import Keyring
from gitaudit.signing.packets import split_packets
from tests.support.handmade_openpgp import BORN, CERTIFIES, Handmade, key_file, packet
from tests.support.signatures import signed_commit

ADA, OLD, NEW, STRANGER = map(Handmade, ("ada", "old", "new", "stranger"))


def keyring(*packets):
    return Keyring({"developer/ada.asc": key_file(*packets)})


def state(keys, signature, at=100):
    return keys.check(signed_commit(signature), BORN + at).state


def test_a_revoked_subkey_cannot_borrow_the_standing_of_another():
    keys = keyring(ADA.certificate(), ADA.subkey(OLD), ADA.revocation(OLD), ADA.subkey(NEW))
    assert (state(keys, NEW.sign()), state(keys, OLD.sign())) == ("good", "revoked")
    assert state(keys, OLD.sign(names=[NEW.by_fingerprint, OLD.by_key_id])) == "bad"


def test_old_software_names_a_key_by_its_id_alone():
    keys = keyring(ADA.certificate(names=[ADA.by_key_id]))
    assert state(keys, ADA.sign(names=[ADA.by_key_id])) == "good" and not keys.problems


def test_a_signature_that_names_nobody_is_bad():
    assert state(keyring(ADA.certificate()), ADA.sign(names=[])) == "bad"


def test_a_signature_that_names_a_packet_which_is_no_key_is_unknown():
    _, user_id, _ = split_packets(ADA.certificate())
    claim = (ADA.by_key_id[0], bytes.fromhex(user_id.key_id))
    assert state(keyring(ADA.certificate()), ADA.sign(names=[claim])) == "unknown"


def test_a_stranger_can_neither_prolong_nor_revoke_a_subkey():
    meddling = STRANGER.binding(OLD, at=5), STRANGER.revocation(OLD)
    keys = keyring(ADA.certificate(), ADA.subkey(OLD, lifetime=200), *meddling)
    assert (state(keys, OLD.sign(), 199), state(keys, OLD.sign(), 200)) == ("good", "expired")


def test_a_stranger_cannot_make_a_key_a_signing_one():
    assert keyring(ADA.certificate(CERTIFIES), STRANGER.vouch_for(ADA)).keys == []


def test_a_key_may_sign_if_any_of_its_self_signatures_says_so():
    assert keyring(ADA.certificate(at=5), ADA.vouch_for(ADA, CERTIFIES)).keys


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_binding_counts_wherever_it_stands(order):
    first, second = [(0, 0), (200, 5)][::order]
    keys = keyring(ADA.certificate(), ADA.subkey(OLD, *first), ADA.binding(OLD, *second))
    assert state(keys, OLD.sign(), 200) == "expired"


def test_only_a_binding_prolongs_a_subkey():
    keys = keyring(ADA.certificate(), ADA.subkey(OLD, lifetime=200), ADA.vouch_for(ADA, at=5))
    assert state(keys, OLD.sign(), 200) == "expired"


def test_a_key_lasts_as_long_as_its_longest_lived_signing_part():
    subkeys = ADA.subkey(OLD, lifetime=200), ADA.subkey(NEW, lifetime=300)
    assert keyring(ADA.certificate(CERTIFIES), *subkeys).keys[0].expires == BORN + 300
    assert keyring(ADA.certificate(), *subkeys).keys[0].expires is None


@pytest.mark.parametrize(("made", "expected"), [(199, "bad"), (200, "expired")])
def test_a_forgery_is_bad_unless_its_date_explains_the_failure(made, expected):
    assert state(keyring(ADA.certificate(lifetime=200)), ADA.sign(b"other", made)) == expected


@pytest.mark.parametrize(("primary_since", "subkey_since"), [(0, 9000), (9000, 0)])
def test_a_signature_from_before_this_copy_is_not_called_forged(primary_since, subkey_since):
    keys = keyring(ADA.certificate(at=primary_since), ADA.subkey(OLD, at=subkey_since))
    assert state(keys, OLD.sign(at=60)) == "unsupported"


def test_a_renewal_does_not_excuse_an_older_forgery():
    keys = keyring(ADA.certificate(), ADA.vouch_for(ADA, at=9000))
    assert state(keys, ADA.sign(b"other")) == "bad"


@pytest.mark.parametrize(
    "packets",
    [(packet(13, b"Ada"), ADA.certificate()), (ADA.certificate(), packet(7, b"secret subkey"))],
    ids=["before the key", "after it"],
)
def test_a_key_file_holds_nothing_but_public_keys(packets):
    [(_, problem)] = keyring(*packets).problems
    assert "more than public keys" in problem
