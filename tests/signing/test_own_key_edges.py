"""The edges of making, finding and renewing this machine's keys."""

import os
import subprocess
import sys
import time

import pytest

from gitaudit.commits.user_commit import commit_as_user
from gitaudit.commits.waive import waive
from gitaudit.signing import key_store
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.programs import run_program
from gitaudit.signing.renewal import renew
from gitaudit.signing.signer import enrolled_agent_key
from gitaudit.signing.user_key import configured_key, identity, keyring_key, stored_keys
from gitaudit.util.errors import GitauditError
from tests.support.hooked import write_script
from tests.support.keys import exported, gpg, openpgp_key, ssh_key
from tests.support.repos import run


def listed(public):
    return Keyring({"agent/a.asc": public}).keys[0]


def test_only_a_person_who_asks_for_a_passphrase_gets_one(home, monkeypatch):
    monkeypatch.setenv("SSH_ASKPASS", str(write_script(home / "ask", "echo a passphrase")))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    assert key_store.make_user_key("ada@example.com", passphrase=True).has_passphrase
    assert not key_store.make_agent_key("claude", "ssh").has_passphrase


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
    key = key_store.make_agent_key("claude", "ssh")
    key.public.write_text("")
    with pytest.raises(GitauditError, match=f"{key.public} is damaged"):
        enrolled_agent_key(Keyring({}), "claude")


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


def test_whatever_needs_the_users_gpg_leaves_no_agent_running(clone, home, monkeypatch):
    (home / "elsewhere").mkdir(0o700)
    monkeypatch.setenv("GNUPGHOME", str(home / "elsewhere"))
    key, repo = openpgp_key("user", created=1_700_000_000), clone.open()
    key.configure(clone)
    clone.commit(key.file("maintainer") | {"log.md": "a"})
    edit = clone.commit({"log.md": ""})
    run("gpgconf", "--kill", "all")
    for task in (
        lambda: keyring_key(repo),
        lambda: configured_key(repo),
        lambda: commit_as_user(repo, {"a": b""}, "Add a\n"),
        lambda: waive(repo, edit, "log-append-only", "Why"),
        lambda: renew(repo, listed(key.public), "0"),
    ):
        assert task()
        assert not run("gpg-connect-agent", "--no-autostart", "GETINFO pid", "/bye").stdout


def test_renewal_spares_a_subkey_that_is_revoked_or_does_not_sign(clone):
    key = openpgp_key("ada", expires="1d", created=1_700_000_000)
    gpg("--quick-add-key", key.signing_key, "cv25519", "encr", "1d", at=1_700_000_000)
    gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "1d", at=1_700_000_000)
    gpg("--command-fd=0", "--edit-key", key.signing_key, input="key 2\nrevkey\ny\n1\n\ny\nsave\n")
    renew(clone.open(), listed(key.public), "0")
    rows = [line.split(":") for line in gpg("--with-colons", "--list-keys").stdout.splitlines()]
    assert [row[6] for row in rows if row[0] == "sub"] == ["1700086400"] * 2


def test_a_public_ssh_key_is_enough_where_an_agent_holds_the_private_one(clone, home):
    key = ssh_key("ada", home)
    key.configure(clone)
    (home / "key").unlink()
    assert configured_key(clone.open()).public.fingerprints == [key.fingerprint]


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


def test_pinentry_is_told_the_terminal_that_is_standard_input():
    program = "from gitaudit.signing.programs import *; print(terminal_for_pinentry()['GPG_TTY'])"
    ends = os.openpty()
    said = subprocess.check_output([sys.executable, "-c", program], stdin=ends[1], text=True)
    assert said.strip() == os.ttyname(ends[1])
    for end in ends:
        os.close(end)
