import time

import pytest

from gitaudit.gate.policy import policy_at
from gitaudit.git.write import Signing
from gitaudit.log.entries import parse_entry
from gitaudit.proof.signed_entry import NAMESPACE, check_signature, sign_entry, split_signature
from gitaudit.signing.document import sign_document, with_armour
from tests.support.keys import adopt, gpg

ENTRY = "### 2026-03-14T02:41:07Z - Ada\n\n- **Review**: accept é\n"


@pytest.mark.parametrize("kind", ["ssh", "openpgp"])
def test_a_person_signs_an_entry_with_gits_own_key(clone, tmp_path, kind):
    team = adopt(clone, kind=kind)
    repo = clone.open()
    block = sign_entry(repo, Signing(), "abc123", ENTRY).encode()
    entry = split_signature(block + b"\nWords below the signature.")

    def verdict(entry):
        return check_signature(entry, policy_at(repo, "HEAD").keyring, time.time())

    assert (verdict(entry).state, verdict(entry).key.role) == ("good", "maintainer")
    assert verdict(entry._replace(text=entry.text.replace(b"accept", b"drop"))).state == "bad"
    assert verdict(entry._replace(repository="abc124")).state == "bad"
    assert verdict(split_signature(ENTRY.encode())).state == "unsigned"
    assert parse_entry(block.rstrip()).text == ENTRY.rstrip()

    signature = tmp_path / "signature"
    signature.write_bytes(with_armour(entry.signature))
    payload = f"{NAMESPACE} abc123\n{ENTRY}"
    if kind == "ssh":
        verify = ("ssh-keygen", "-Y", "check-novalidate", "-n", NAMESPACE, "-s", signature)
        assert "Good" in clone.run(*verify, input=payload).stdout
    else:
        assert team.maintainer.signing_key in gpg("--verify", signature, "-", input=payload).stderr


def test_a_signature_in_gits_namespace_does_not_sign_an_entry(clone):
    adopt(clone)
    repo = clone.open()
    entry = split_signature(ENTRY.rstrip().encode())._replace(repository="abc123")
    entry = entry._replace(signature=sign_document(repo, Signing(), "git", entry.payload))
    verdict = check_signature(entry, policy_at(repo, "HEAD").keyring, time.time())
    assert verdict.state == "bad" and "something other than" in verdict.detail
