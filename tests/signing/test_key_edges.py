"""The edges of packets, keys and signatures."""

import base64
import time
from itertools import count

import pysequoia
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa

from gitaudit.signing import key_store, packets, programs
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.public_keys import read_public_keys
from gitaudit.signing.signer import agent_signing, enrolled_agent_key, private_paths, user_signing
from gitaudit.signing.ssh import load_verifier, pack, unpack
from gitaudit.signing.verdict import Malformed
from gitaudit.util.errors import GitauditError
from tests.support.keys import agent_key, exported, gpg, openpgp_key
from tests.support.signatures import PAYLOAD, SecurityKey, armoured, signed_commit, unarmoured

BORN, DAY = 1_700_000_000, 86400
TOKEN = SecurityKey("ecdsa")
P384 = b"ecdsa-sha2-nistp384"


def sign(key, at=None):
    command = ("--armor", "--detach-sign", "--local-user", key.signing_key)
    return gpg(*command, input=PAYLOAD.decode(), at=at).stdout.encode()


def keyring_of(public):
    return Keyring({f"developer/ada.{'asc' if b'PGP' in public else 'pub'}": public})


def state(public, signature, at=BORN):
    return keyring_of(public).check(signed_commit(signature), at).state


class TestPackets:
    @pytest.mark.parametrize(
        ("header", "size"),
        [
            ("c2 bf", 191),
            ("c2 c0 00", 192),
            ("c2 c5 fb", 1723),
            ("c2 df ff", 8383),
            ("c2 ff 00 01 86 a0", 100_000),
            ("88 ff", 255),
            ("89 01 02", 258),
            ("8a 00 01 86 a0", 100_000),
        ],
    )
    def test_each_way_to_write_a_length(self, header, size):
        body = b"x" * size
        whole = bytes.fromhex(header) + body
        assert list(packets.split_packets(whole * 2)) == [(packets.SIGNATURE, body, whole)] * 2
        with pytest.raises(Malformed, match="cut short"):
            list(packets.split_packets(whole[:-1]))

    @pytest.mark.parametrize("header", ["c2 e0", "c2 fe", "8b 00", "08 00"])
    def test_an_open_ended_length_is_refused(self, header):
        with pytest.raises(Malformed, match="no definite length"):
            next(packets.split_packets(bytes.fromhex(header) + bytes(20)))


class TestOpenPGP:
    def test_a_version_6_key(self):
        secret = pysequoia.Tsk.generate("Ada", profile=pysequoia.Profile.RFC9580)
        signature = pysequoia.sign(secret.signer(), PAYLOAD, mode=pysequoia.SignatureMode.DETACHED)
        assert state(str(secret.extract_certificate()).encode(), signature) == "good"

    def test_only_a_signature_over_a_document_counts(self):
        key = openpgp_key("ada")
        primary, *_, self_signature = packets.split_packets(packets.key_blocks(key.public))
        for data, cause in [
            (b"", "exactly one signature"),
            (primary.whole, "exactly one signature"),
            (self_signature.whole, "over a document"),
        ]:
            verdict = keyring_of(key.public).check(signed_commit(armoured(data, "PGP")), 0)
            assert verdict.state == "bad" and cause in verdict.detail

    def test_a_key_that_cannot_sign_is_no_key(self):
        public = openpgp_key("ada", usage="cert").public
        assert keyring_of(public).keys == []
        with pytest.raises(GitauditError, match="cannot sign"):
            read_public_keys(public, "ada.asc")

    def test_each_subkey_expires_at_its_own_second_and_never_after_its_key(self):
        key = openpgp_key("ada", usage="cert", expires="3d", created=BORN)
        signatures = []
        for age, life in enumerate(["1d", "9d"]):
            gpg("--quick-add-key", key.signing_key, "ed25519", "sign", life, at=BORN + age)
            signatures.append(sign(key, at=BORN + 60))
        public = exported(key).public
        assert keyring_of(public).keys[0].expires == BORN + 3 * DAY
        for signature, end in zip(signatures, [BORN + DAY, BORN + 3 * DAY], strict=True):
            assert state(public, signature, end - 1) == "good"
            assert state(public, signature, end) == "expired"

    def test_a_subkeys_newest_binding_counts_and_revoking_one_spares_another(self):
        key = openpgp_key("ada", usage="cert", created=BORN)
        gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "1d", at=BORN)
        old, signature = exported(key), sign(key, at=BORN + 60)
        gpg("--quick-set-expire", key.signing_key, "never", "*", at=BORN + 120)
        gpg("--quick-add-key", key.signing_key, "ed25519", "sign", "never", at=BORN + 180)
        answers = "key 2\nrevkey\ny\n1\n\ny\nsave\n"
        gpg("--command-fd=0", "--edit-key", key.signing_key, input=answers)
        renewed = read_public_keys(exported(key).public, "new")
        public = renewed.file(read_public_keys(old.public, "old").keys)
        assert state(public, signature, time.time()) == "good"


class TestSSH:
    def test_rsa_with_either_hash(self):
        key = rsa.generate_private_key(65537, 1024)
        form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        verify = load_verifier(base64.b64decode(key.public_key().public_bytes(*form).split()[1]))
        for name, digest in [(b"rsa-sha2-256", hashes.SHA256), (b"rsa-sha2-512", hashes.SHA512)]:
            assert verify(pack(name, key.sign(b"x", padding.PKCS1v15(), digest())), b"x")

    def test_an_ecdsa_signature_with_bytes_left_over(self):
        data = unarmoured(TOKEN.sign())
        (*fields, value), _ = unpack(data[10:], 5)
        (name, numbers), tail = unpack(value, 2)
        for extra, expected in [(b"", "good"), (b"\0", "bad")]:
            rebuilt = data[:10] + pack(*fields, pack(name, numbers + extra) + tail)
            assert state(TOKEN.public, armoured(rebuilt)) == expected

    @pytest.mark.parametrize("edit", [(b"END SSH", b"END PGP"), (b"SIGNATURE", b"SIGNATURA", 1)])
    def test_the_armour_must_be_as_it_should(self, edit):
        assert state(TOKEN.public, TOKEN.sign().replace(*edit)) == "bad"

    @pytest.mark.parametrize("version", [2, 1 << 24])
    def test_a_later_version_is_not_guessed_at(self, version):
        data = unarmoured(TOKEN.sign())
        assert state(TOKEN.public, armoured(data[:6] + version.to_bytes(4) + data[10:])) == "bad"

    def test_only_a_token_adds_flags_and_a_counter(self):
        key = ed25519.Ed25519PrivateKey.generate()
        verify = load_verifier(pack(b"ssh-ed25519", key.public_key().public_bytes_raw()))
        value = pack(b"ssh-ed25519", key.sign(b"x"))
        assert verify(value, b"x") and not verify(value + bytes(5), b"x")

    def test_an_rsa_signature_may_lack_its_leading_zero(self):
        key = rsa.generate_private_key(65537, 1024)
        modulus = key.public_key().public_numbers().n.to_bytes(129)
        verify = load_verifier(pack(b"ssh-rsa", b"\1\0\1", modulus))
        for text in (b"%d" % number for number in count()):
            if (signature := key.sign(text, padding.PKCS1v15(), hashes.SHA256()))[0] == 0:
                break
        assert verify(pack(b"rsa-sha2-256", signature[1:]), text)

    def test_a_field_that_claims_more_than_there_is(self):
        with pytest.raises(Malformed, match="cut short"):
            unpack(pack(b"field")[:-1], 1)

    @pytest.mark.parametrize(
        "damage",
        [
            lambda name, blob: (b"ssh-ed25519", blob),
            lambda name, blob: (name, blob + b"\0"),
            lambda name, blob: (name, blob.replace(b"\x08nistp256", b"\x05nistp")),
            lambda name, blob: (P384, pack(P384, *unpack(blob, 3)[0][1:])),
            lambda name, blob: (b"ssh-rsa", pack(b"ssh-rsa", b"\1\0\1", b"\x7f" * 128)),
            lambda name, blob: (b"ssh-rsa", pack(b"ssh-rsa", b"\1\0\1", b"\xbf" * 256)),
        ],
        ids=[
            "another label",
            "left over",
            "unknown curve",
            "another curve",
            "1023 bits",
            "negative",
        ],
    )
    def test_a_damaged_key_is_a_problem(self, damage):
        name, blob = damage(TOKEN.type, base64.b64decode(TOKEN.public.split()[1]))
        keyring = keyring_of(name + b" " + base64.b64encode(blob))
        assert not keyring.keys and "damaged" in keyring.problems[0][1]


class TestSigners:
    def test_an_agent_never_signs_with_a_key_of_another_role(self):
        key = agent_key()
        assert enrolled_agent_key(Keyring({"agent/a.pub": key.public}), "claude")
        assert enrolled_agent_key(Keyring({"maintainer/a.pub": key.public}), "claude") is None

    def test_an_agents_expired_key_is_named(self, clone, monkeypatch):
        local = key_store.make_agent_key("claude", "openpgp", "1d")
        keyring, later = Keyring({"agent/a.asc": local.public.read_bytes()}), time.time() + 2 * DAY
        assert agent_signing(clone.open(), keyring, "claude")
        monkeypatch.setattr(time, "time", lambda: later)
        with pytest.raises(GitauditError, match="has expired"):
            agent_signing(clone.open(), keyring, "claude")

    def test_naming_a_key_is_enough_to_sign_and_hides_it(self, clone, home, monkeypatch):
        key, socket = home / "elsewhere", home / "run" / "gnupg"
        key.touch()
        socket.mkdir(parents=True)
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(socket.parent))
        clone.git("config", "gpg.format", "ssh")
        clone.git("config", "user.signingKey", f"{key}.pub")
        assert user_signing(clone.open()) is not None
        assert {str(key.resolve()), str(socket.resolve())} <= set(private_paths(clone.open()))


def test_clutter_in_any_folder_is_no_key_file():
    assert not Keyring({"README.md": b"", "agent/old/.gitkeep": b""})


def test_a_private_key_that_gpg_does_not_export_replaces_nothing(tmp_path):
    key = key_store.LocalKey("agent", "openpgp", tmp_path / "key")
    key.private.write_text("The old one")
    with programs.scratch_gpg() as scratch, pytest.raises(GitauditError, match="did not export"):
        key_store.save_secret(scratch, key, "A" * 40)
    assert key.private.read_text() == "The old one"


def test_signing_with_ssh_needs_no_gnupg(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "_agent_was_running", noted := [])
    programs.note_user_agent()
    programs.stop_signing_agents()
    assert noted == []
