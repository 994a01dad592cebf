import time

import pytest

from gitaudit.trust.keyring import Keyring
from gitaudit.trust.signer import agent_signing, try_signing
from tests.support.keys import adopt


@pytest.mark.parametrize("kind", ["ssh", "openpgp"])
def test_the_agent_signs_with_its_enrolled_key(clone, kind):
    team = adopt(clone, kind=kind)
    keyring = keyring_of(clone)
    repo = clone.open()
    commit = try_signing(repo, agent_signing(repo, keyring, "claude"))
    verdict = keyring.check(commit, time.time())
    assert (verdict.state, verdict.key.fingerprint) == ("good", team.agent.fingerprint)
    assert commit.author.name == "claude (gitaudit)"
    assert keyring.check(repo.objects.commit("HEAD"), time.time()).key.role == "maintainer"
    assert (len(keyring.keys), keyring.problems) == (3, [])


def keyring_of(clone):
    folder = clone.path / ".gitaudit/keys"
    return Keyring({str(f.relative_to(folder)): f.read_bytes() for f in folder.glob("*/*")})
