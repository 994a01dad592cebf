"""Every verdict here is compared with ssh-keygen's."""

import random

import pytest

from gitaudit.signing.keyring import Keyring
from gitaudit.signing.ssh import pack, unpack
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
