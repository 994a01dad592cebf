"""Every verdict here is compared with ssh-keygen's."""

import base64
import random
from itertools import count

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa

from gitaudit.signing.keyring import Keyring
from gitaudit.signing.ssh import load_verifier, pack, unpack
from gitaudit.signing.verdict import Malformed
from tests.support.repos import run
from tests.support.signatures import PAYLOAD, SecurityKey, armoured, signed_commit, unarmoured

KEY_OPTIONS = {
    "ed25519": ("-t", "ed25519"),
    "rsa": ("-t", "rsa", "-b", "2048"),
    "p256": ("-t", "ecdsa", "-b", "256"),
    "p384": ("-t", "ecdsa", "-b", "384"),
    "p521": ("-t", "ecdsa", "-b", "521"),
}
KINDS = [*KEY_OPTIONS, "sk-ed25519", "sk-ecdsa"]
BORN, DAY = 1_700_000_000, 86400
TOKEN = SecurityKey("ecdsa")
P384 = b"ecdsa-sha2-nistp384"


def make_key(file, kind="ed25519"):
    run("ssh-keygen", "-q", "-N", "", "-f", file, *KEY_OPTIONS[kind])
    return file.with_suffix(".pub").read_bytes()


def sign(file, *options, namespace="git"):
    command = ("ssh-keygen", "-Y", "sign", "-n", namespace, "-f", file, *options)
    return run(*command, input=PAYLOAD.decode()).stdout.encode()


def key_and_signature(home, kind):
    if kind.startswith("sk-"):
        token = SecurityKey(kind.removeprefix("sk-"))
        return token.public, token.sign()
    return make_key(home / "key", kind), sign(home / "key")


def judge(home, public, signature, payload=PAYLOAD):
    """Our verdict, once ssh-keygen has agreed on whether it is good."""
    (home / "allowed").write_bytes(b"ada " + public)
    (home / "signature").write_bytes(signature)
    command = ("-Y", "verify", "-n", "git", "-I", "ada", "-f", "allowed", "-s", "signature")
    theirs = run("ssh-keygen", *command, input=payload.decode(), cwd=home, code=None)
    ours = Keyring({"developer/ada.pub": public}).check(
        signed_commit(signature, payload=payload), 0
    )
    assert (ours.state == "good") == (theirs.returncode == 0), (ours, theirs.output)
    assert not ours.key or ours.key.fingerprint in theirs.stdout
    return ours


@pytest.mark.parametrize("kind", KINDS)
def test_each_key_type_whole_and_corrupted(home, kind):
    public, signature = key_and_signature(home, kind)
    assert judge(home, public, signature).state == "good"
    assert judge(home, public, signature, PAYLOAD + b"more\n").state == "bad"
    data, chance = unarmoured(signature), random.Random(kind)
    for cut in (data[:-1], data + b"\0", data[:9]):
        assert judge(home, public, armoured(cut)).state == "bad"
    for position in chance.sample(range(len(data)), 25):
        flipped = bytearray(data)
        flipped[position] ^= 1 << chance.randrange(8)
        judge(home, public, armoured(flipped))


def test_sha256_is_as_good_as_sha512(home):
    public = make_key(home / "key")
    assert judge(home, public, sign(home / "key", "-O", "hashalg=sha256")).state == "good"


def test_a_signature_for_another_namespace_is_bad(home):
    public = make_key(home / "key")
    verdict = judge(home, public, sign(home / "key", namespace="file"))
    assert verdict.state == "bad" and "other than git" in verdict.detail


def test_rsa_cannot_be_relabelled_as_sha1(home):
    public, signature = key_and_signature(home, "rsa")
    data = unarmoured(signature)
    (*fields, value), _ = unpack(data[10:], 5)
    (_, bare), _ = unpack(value, 2)
    relabelled = data[:10] + pack(*fields, pack(b"ssh-rsa", bare))
    assert judge(home, public, armoured(relabelled)).state == "bad"


def test_another_key_is_unknown_and_named(home):
    public, _ = make_key(home / "key"), make_key(home / "other")
    verdict = judge(home, public, sign(home / "other"))
    assert verdict.state == "unknown"
    assert run("ssh-keygen", "-lf", home / "other").stdout.split()[1] in verdict.detail


def test_a_certificate_is_named_as_unsupported(home):
    public, _ = make_key(home / "key"), make_key(home / "authority")
    run("ssh-keygen", "-s", home / "authority", "-I", "ada", home / "key.pub")
    verdict = judge(home, public, sign(home / "key-cert.pub"))
    assert verdict.state == "unsupported" and "certificate" in verdict.detail


def keyring_with(public):
    return Keyring({f"developer/ada.{'asc' if b'PGP' in public else 'pub'}": public})


def state_of(public, signature, at=BORN):
    return keyring_with(public).check(signed_commit(signature), at).state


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
            assert state_of(TOKEN.public, armoured(rebuilt)) == expected

    @pytest.mark.parametrize("edit", [(b"END SSH", b"END PGP"), (b"SIGNATURE", b"SIGNATURA", 1)])
    def test_the_armour_must_be_as_it_should(self, edit):
        assert state_of(TOKEN.public, TOKEN.sign().replace(*edit)) == "bad"

    @pytest.mark.parametrize("version", [2, 1 << 24])
    def test_a_later_version_is_not_guessed_at(self, version):
        data = unarmoured(TOKEN.sign())
        assert state_of(TOKEN.public, armoured(data[:6] + version.to_bytes(4) + data[10:])) == "bad"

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
        keyring = keyring_with(name + b" " + base64.b64encode(blob))
        assert not keyring.keys and "damaged" in keyring.problems[0][1]
