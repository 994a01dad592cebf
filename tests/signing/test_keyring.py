import subprocess
import sys
import time
from pathlib import Path

import pytest

from gitaudit.gate.verify import verify
from gitaudit.git.commit import Commit
from gitaudit.signing.keyring import MAX_SIGNATURE_BYTES, Keyring, public_key, whole_fingerprint
from gitaudit.signing.public_keys import read_public_keys
from gitaudit.util.errors import GitauditError
from tests.long.fuzz import SAMPLES, SIGNED_AT
from tests.support.keys import adopt, openpgp_key, ssh_key
from tests.support.repos import Clone
from tests.support.signatures import PAYLOAD, SecurityKey, armoured, signed_bytes, signed_commit

TOKEN = SecurityKey("ed25519")
KEYRING = Keyring({"developer/ada.pub": TOKEN.public})
SSH, OPENPGP = TOKEN.public, (SAMPLES / "rsa.asc").read_bytes()
OPENPGP_FINGERPRINT, SSH_FINGERPRINT = "ABCD1234" * 5, "SHA256:" + "aB+/" * 10 + "xyz"


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize("make", [ssh_key, openpgp_key])
def test_what_git_signs_is_good(tmp_path, object_format, make):
    clone, key = Clone.init(tmp_path, f"--object-format={object_format}"), make("ada")
    clone.git("config", "i18n.commitEncoding", "latin1")
    clone.commit({}, "Caf\udce9\n\ngpgsig in the message", env=key.env)
    [(path, data)] = key.file("developer").items()
    repo = clone.open()
    keyring = Keyring({path.split("/", 2)[2]: data})
    verdict = keyring.check(repo.objects.commit("HEAD"), time.time())
    assert (verdict.state, verdict.key.name, verdict.key.role) == ("good", "ada", "developer")


def test_unsigned():
    assert KEYRING.check(signed_commit(), 0).state == "unsigned"


@pytest.mark.parametrize("line", PAYLOAD.splitlines(keepends=True)[:3])
def test_a_repeated_header_is_bad_however_well_signed(line):
    payload = PAYLOAD.replace(line, line * 2)
    verdict = KEYRING.check(signed_commit(TOKEN.sign(payload), payload=payload), 0)
    assert verdict.state == "bad" and f"second {line.split()[0].decode()}" in verdict.detail


def test_a_second_signature_is_bad():
    assert KEYRING.check(signed_commit(TOKEN.sign()), 0).state == "good"
    assert KEYRING.check(signed_commit(TOKEN.sign(), TOKEN.sign()), 0).state == "bad"


@pytest.mark.parametrize(
    ("digits", "header"), [(40, b"gpgsig-sha256"), (64, b"gpgsig"), (40, b"gpgsigx")]
)
def test_the_header_must_fit_the_repositorys_hash(digits, header):
    commit = Commit("0" * digits, signed_bytes(TOKEN.sign(), header=header))
    assert KEYRING.check(commit, 0).state == "bad"


def test_x509_is_named():
    signature = b"-----BEGIN SIGNED MESSAGE-----\nMIIB\n-----END SIGNED MESSAGE-----\n"
    verdict = KEYRING.check(signed_commit(signature), 0)
    assert verdict.state == "unsupported" and "X.509" in verdict.detail


@pytest.mark.parametrize(("lesser", "state"), [("agent", "good"), ("revoked", "revoked")])
def test_a_key_under_two_roles_has_the_lesser(lesser, state):
    keyring = Keyring({"maintainer/a.pub": SSH, f"{lesser}/b.pub": SSH})
    verdict = keyring.check(signed_commit(TOKEN.sign()), 0)
    assert (verdict.state, verdict.key.role) == (state, lesser)
    assert [key.role for key in keyring.keys] == [lesser]
    assert keyring.problems == [("maintainer/a.pub", f"its key is also filed as {lesser}/b.pub")]


@pytest.mark.parametrize(
    ("path", "data", "cause"),
    [
        ("admin/a.pub", SSH, "folder"),
        ("a.pub", SSH, "folder"),
        ("developer/a.txt", SSH, "named"),
        ("developer/.pub", SSH, "named"),
        ("developer/old/a.pub", SSH, "named"),
        ("developer/a.pub", b"ssh-dss AAAAB3NzaC1kc3M=", "its key is ssh-dss"),
        ("developer/a.pub", SSH.replace(b"AAAA", b"AAAA!", 1), "base64"),
        ("developer/a.pub", b"", "no SSH public key"),
        ("developer/a.pub", SSH[:60], "damaged"),
        ("developer/a.pub", b"-----BEGIN OPENSSH PRIVATE KEY-----\n", "private key"),
        ("developer/a.asc", OPENPGP + b"-----BEGIN PGP PRIVATE KEY BLOCK-----\n", "private key"),
        ("developer/a.asc", SSH, "no OpenPGP public key"),
        ("developer/a.asc", OPENPGP.replace(b"mQEN", b"oQEN"), "more than public keys"),
        ("developer/a.asc", OPENPGP * 2000, "larger"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_a_problem_and_leaves_the_rules_on(path, data, cause):
    keyring = Keyring({path: data})
    [(named, message)] = keyring.problems
    assert named == path and cause in message
    assert keyring and not keyring.keys


@pytest.mark.parametrize("name", ["rsa.pub", "rsa.asc", "ed25519.asc"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"# Ada's laptop\n\n" + data.rstrip(),
        lambda data: data.replace(b"\n", b"  \n") + b"\n\n",
        lambda data: data.replace(b"BLOCK-----\n\n", b"BLOCK-----\nComment: a-b: c\n\n"),
    ],
)
def test_a_key_file_as_people_save_it(name, resave):
    data, signature = (Path(f"{SAMPLES / name}{end}").read_bytes() for end in ("", ".sig"))
    keyring = Keyring({f"Developer/Ada{name[-4:].upper()}": resave(data)})
    assert keyring.check(signed_commit(signature), SIGNED_AT).key.role == "developer"
    assert not keyring.problems


def test_a_file_may_hold_several_keys():
    ssh = SSH + (SAMPLES / "rsa.pub").read_bytes()
    openpgp = OPENPGP + (SAMPLES / "ed25519.asc").read_bytes()
    keyring = Keyring({"forge/a.pub": ssh, "forge/b.asc": openpgp, "forge/.gitkeep": b""})
    assert len({key.fingerprint for key in keyring.keys}) == 4 and not keyring.problems
    for key in keyring.keys:
        assert public_key(keyring, key).fingerprint == key.fingerprint


@pytest.mark.parametrize(
    ("path", "data"), [("agent/a.pub", SSH), ("agent/a.asc", OPENPGP)], ids=["ssh", "openpgp"]
)
def test_a_key_travels_as_one_line(path, data):
    keyring = Keyring({path: data})
    [key] = keyring.keys
    [line] = f"{public_key(keyring, key).line} ".splitlines()
    assert read_public_keys(line.encode(), "the line").fingerprints == [key.fingerprint]


def test_damaged_armour_is_not_taken_for_an_ssh_key():
    with pytest.raises(GitauditError, match="no OpenPGP public key"):
        read_public_keys(OPENPGP.replace(b" ", "\xa0".encode()), "pasted")


def test_an_oversized_signature_is_not_read():
    verdict = KEYRING.check(signed_commit(armoured(bytes(MAX_SIGNATURE_BYTES))), 0)
    assert verdict.state == "bad" and "larger" in verdict.detail


def test_no_crypto_library_loads_until_a_signature_is_checked():
    program = (
        "import sys; from gitaudit.signing.keyring import Keyring;"
        "assert Keyring({'agent/a.asc': b''}); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"cryptography", "pysequoia", "gnupg"} & set(modules)


@pytest.mark.parametrize(
    ("typed", "fingerprint"),
    [
        (" abcd 1234" * 5, OPENPGP_FINGERPRINT),
        (f"0x{OPENPGP_FINGERPRINT}", OPENPGP_FINGERPRINT),
        ("abcd1234" * 8, "ABCD1234" * 8),
        (SSH_FINGERPRINT.replace("SHA", "sha"), SSH_FINGERPRINT),
        (f"{SSH_FINGERPRINT}=\r\n", SSH_FINGERPRINT),
    ],
)
def test_as_people_paste_them(typed, fingerprint):
    assert whole_fingerprint(typed) == fingerprint


@pytest.mark.parametrize(
    "typed",
    [
        "",
        OPENPGP_FINGERPRINT[-16:],
        SSH_FINGERPRINT[:-1],
        SSH_FINGERPRINT.removeprefix("SHA256:"),
        OPENPGP_FINGERPRINT + "A",
        SSH_FINGERPRINT + "A",
    ],
)
def test_a_part_or_more_is_no_fingerprint(typed):
    with pytest.raises(GitauditError, match="not a whole fingerprint"):
        whole_fingerprint(typed)


def test_verify_takes_a_part_for_a_wrong_call_and_not_for_a_forgery(clone):
    team = adopt(clone)
    with pytest.raises(GitauditError, match="not a whole fingerprint"):
        verify(clone.open(), root_keys=[team.maintainer.fingerprint[:20]])


def test_clutter_in_any_folder_is_no_key_file():
    assert not Keyring({"README.md": b"", "agent/old/.gitkeep": b""})
