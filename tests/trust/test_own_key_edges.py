"""The edges of making, finding and renewing this machine's keys."""

import pytest

from gitaudit.errors import GitauditError
from gitaudit.trust import store
from gitaudit.trust.keyring import Keyring
from gitaudit.trust.own_key import configured_key, keyring_key, stored_keys
from gitaudit.trust.programs import run_program
from gitaudit.trust.renewal import renew
from gitaudit.trust.signer import enrolled_agent_key
from tests.support.hooked import write_script
from tests.support.keys import exported, gpg, openpgp_key, ssh_key


def listed(public):
    return Keyring({"agent/a.asc": public}).keys[0]


def test_only_a_person_who_asks_for_a_passphrase_gets_one(home, monkeypatch):
    monkeypatch.setenv("SSH_ASKPASS", str(write_script(home / "ask", "echo a passphrase")))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    assert store.make_user_key("ada@example.com", passphrase=True).has_passphrase
    assert not store.make_agent_key("claude", "ssh").has_passphrase


def test_a_revoked_key_is_never_offered_again():
    key = store.make_user_key("ada@example.com", passphrase=False)
    assert len(stored_keys()) == 1
    key.revoked_mark.touch()
    assert stored_keys() == []


@pytest.mark.parametrize("named_by", ["its text", "its private file alone"])
def test_the_configured_ssh_key(clone, home, named_by):
    key = ssh_key("ada", home)
    (home / "key.pub").unlink()
    literal = f"key::{key.public.decode().strip()}"
    clone.git("config", "gpg.format", "ssh")
    clone.git("config", "user.signingKey", literal if named_by == "its text" else key.signing_key)
    assert configured_key(clone.open()).public.fingerprints == [key.fingerprint]
    clone.git("config", "gpg.format", "x509")
    assert configured_key(clone.open()) is None


def test_gpgs_keyring_offers_only_a_key_for_the_users_address(clone):
    openpgp_key("other")
    assert keyring_key(clone.open()) is None
    key = openpgp_key("user")
    assert keyring_key(clone.open()).public.fingerprints == [key.fingerprint]


def test_renewal_moves_the_expiry_of_a_signing_subkey(clone):
    key = openpgp_key("ada", usage="cert", created=1_700_000_000)
    gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "1d", at=1_700_000_000)
    old = listed(exported(key).public)
    assert old.expires and listed(renew(clone.open(), old, "0").file()).expires is None
    with pytest.raises(GitauditError, match="not on this machine"):
        renew(clone.open(), old._replace(fingerprint="A" * 40), "0")


def test_renewal_reaches_the_private_file_that_the_loop_signs_with(clone):
    local = store.make_agent_key("claude", "openpgp", "1d")
    before = local.private.read_bytes()
    renew(clone.open(), listed(local.public.read_bytes()), "1y")
    assert local.private.read_bytes() != before


@pytest.mark.parametrize(("program", "cause"), [("false", "failed"), ("absent", "not on PATH")])
def test_a_program_that_fails_or_is_missing_is_named(program, cause):
    with pytest.raises(GitauditError, match=f"{program} .*{cause}"):
        run_program(program)


@pytest.mark.parametrize("program", ["false", "true"])
def test_a_gpg_program_that_is_not_gpg_is_named(clone, home, program):
    (home / ".gnupg").mkdir()
    clone.git("config", "gpg.program", program)
    with pytest.raises(GitauditError, match=f"{program} does not answer as gpg"):
        keyring_key(clone.open())


def test_a_damaged_file_in_the_store_is_named():
    key = store.make_agent_key("claude", "ssh")
    key.public.write_text("")
    with pytest.raises(GitauditError, match=f"{key.public} is damaged"):
        enrolled_agent_key(Keyring({}), "claude")


@pytest.mark.parametrize("named", ["absent", "ecdsa-sha2-nistp521 " + "A" * 300])
def test_a_signing_key_that_is_no_file_is_named(clone, named):
    clone.git("config", "gpg.format", "ssh")
    clone.git("config", "user.signingKey", named)
    with pytest.raises(GitauditError, match="no such file"):
        configured_key(clone.open())
