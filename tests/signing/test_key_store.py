import pytest

from gitaudit.signing import key_store, programs
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.signer import enrolled_agent_key
from gitaudit.util.errors import GitauditError
from tests.support.hooked import write_script


def test_a_private_key_that_gpg_does_not_export_replaces_nothing(tmp_path):
    key = key_store.LocalKey("agent", "openpgp", tmp_path / "key")
    key.private.write_text("The old one")
    with programs.scratch_gpg() as scratch, pytest.raises(GitauditError, match="did not export"):
        key_store.save_secret(scratch, key, "A" * 40)
    assert key.private.read_text() == "The old one"


def test_only_a_person_who_asks_for_a_passphrase_gets_one(home, monkeypatch):
    monkeypatch.setenv("SSH_ASKPASS", str(write_script(home / "ask", "echo a passphrase")))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    assert key_store.make_user_key("ada@example.com", passphrase=True).has_passphrase
    assert not key_store.make_agent_key("claude", "ssh").has_passphrase


def test_a_damaged_file_in_the_store_is_named():
    key = key_store.make_agent_key("claude", "ssh")
    key.public.write_text("")
    with pytest.raises(GitauditError, match=f"{key.public} is damaged"):
        enrolled_agent_key(Keyring({}), "claude")


def test_the_store_is_private_and_lists_only_whole_keys():
    key = key_store.make_agent_key("claude", "ssh")
    assert key.kind == "ssh" and key_store.keys_folder().stat().st_mode & 0o777 == 0o700
    key.private.unlink()
    assert key_store.agent_keys() == []


@pytest.mark.parametrize(("kind", "missing"), [(None, "ssh-keygen"), ("openpgp", "gpg")])
def test_without_gpg_keys_are_ssh_and_a_failure_leaves_nothing(monkeypatch, kind, missing):
    assert key_store.default_kind() == "openpgp"
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(GitauditError, match=f"^{missing} is not on PATH"):
        key_store.make_agent_key("claude", kind)
    assert not list(key_store.keys_folder().glob("agents/*"))


def test_gpgs_refusal_to_make_a_key_is_passed_on():
    with pytest.raises(GitauditError, match="gpg made no key"):
        key_store.make_agent_key("claude", "openpgp", "soon")
