import pytest

from gitaudit.signing import key_store
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.renewal import renew
from gitaudit.signing.user_key import configured_key, identity, keyring_key, stored_keys
from gitaudit.util.errors import GitauditError
from tests.support.keys import gpg, openpgp_key, ssh_key


def listed(public):
    return Keyring({"agent/a.asc": public}).keys[0]


def test_a_revoked_key_is_never_offered_again():
    key = key_store.make_user_key("ada@example.com", passphrase=False)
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


@pytest.mark.parametrize("program", ["false", "true"])
def test_a_gpg_program_that_is_not_gpg_is_named(clone, home, program):
    (home / ".gnupg").mkdir()
    clone.git("config", "gpg.program", program)
    with pytest.raises(GitauditError, match=f"{program} does not answer as gpg"):
        keyring_key(clone.open())


@pytest.mark.parametrize("named", ["absent", "ecdsa-sha2-nistp521 " + "A" * 300])
def test_a_signing_key_that_is_no_file_is_named(clone, named):
    clone.git("config", "gpg.format", "ssh")
    clone.git("config", "user.signingKey", named)
    with pytest.raises(GitauditError, match="no such file"):
        configured_key(clone.open())


def test_a_user_whom_git_does_not_know_is_told(clone, home):
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    with pytest.raises(GitauditError, match="who you are"):
        identity(clone.open())


def test_gpg_is_not_asked_unless_it_is_there_and_has_a_keyring(clone, home):
    assert keyring_key(clone.open()) is None and not (home / ".gnupg").exists()
    openpgp_key("user").configure(clone)
    clone.git("config", "gpg.openpgp.program", "absent")
    assert keyring_key(clone.open()) is None
    with pytest.raises(GitauditError, match="absent is not on PATH"):
        configured_key(clone.open())


@pytest.mark.parametrize("flaw", ["expired", "no private part"])
def test_a_key_that_cannot_sign_is_neither_offered_nor_configured(clone, flaw):
    key = openpgp_key("user", expires="1d" if flaw == "expired" else "never", created=1_700_000_000)
    if flaw == "no private part":
        gpg("--delete-secret-keys", key.signing_key)
        with pytest.raises(GitauditError, match="not on this machine"):
            renew(clone.open(), listed(key.public), "0")
    assert keyring_key(clone.open()) is None
    key.configure(clone)
    with pytest.raises(GitauditError, match="no such key that can sign"):
        configured_key(clone.open())


def test_a_public_ssh_key_is_enough_where_an_agent_holds_the_private_one(clone, home):
    key = ssh_key("ada", home)
    key.configure(clone)
    (home / "key").unlink()
    assert configured_key(clone.open()).public.fingerprints == [key.fingerprint]
