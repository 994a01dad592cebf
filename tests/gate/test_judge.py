import time

import pytest

from gitaudit.commits.user_commit import commit_as_user
from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.judge import judge_next
from tests.support.gate import entry
from tests.support.handmade_openpgp import CERTIFIES, Handmade, key_file
from tests.support.keys import exported, gpg, openpgp_key
from tests.support.signatures import signed_bytes

PATH = f"{KEYS_PATH}/maintainer/ada.asc"
ADA, OTHER, SUBKEY = map(Handmade, ("ada", "other", "subkey"))
PRIMARY = ADA.certificate(CERTIFIES)
EXPIRED, RENEWED = (PRIMARY + ADA.subkey(SUBKEY, lifetime) for lifetime in (100, 0))


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        pytest.param(EXPIRED, RENEWED, True, id="renewed"),
        pytest.param(EXPIRED + OTHER.certificate(), RENEWED, True, id="beside a spare in its file"),
        pytest.param(EXPIRED, PRIMARY + ADA.subkey(SUBKEY, 200), False, id="still expired"),
        pytest.param(RENEWED + ADA.revocation(SUBKEY), RENEWED, False, id="unrevoked"),
        pytest.param(
            EXPIRED, OTHER.certificate() + OTHER.subkey(SUBKEY), False, id="under another key"
        ),
    ],
)
def test_what_is_a_renewal(clone, before, after, counts):
    clone.commit({PATH: key_file(before)})
    clone.commit({PATH: key_file(after), "log.md": entry(1)})
    payload = clone.run("git", "cat-file", "commit", "HEAD").stdout.encode()
    signed = signed_bytes(SUBKEY.sign(payload), payload=payload).decode()
    commit = clone.git("hash-object", "-w", "-t", "commit", "--stdin", input=signed)
    rules = {found.rule for found in judge_next(clone.open(), commit)}
    assert rules == (set() if counts else {"signature", "policy-change"})


def test_who_may_renew_an_expired_key(clone):
    old = openpgp_key("lead", expires="1d", created=time.time() - 10 * 86400)
    gpg("--quick-set-expire", old.signing_key, "1y")
    new, other = exported(old), openpgp_key("other")

    def signature_counts(before, after):
        clone.commit(before)
        found = judge_next(clone.open(), clone.commit(after, env=new.env))
        clone.git("rm", "-rq", ".gitaudit")
        return all(each.rule != "signature" for each in found)

    assert signature_counts(
        old.file("maintainer") | other.file("developer"), new.file("maintainer")
    )
    assert not signature_counts(
        old.file("maintainer") | other.file("maintainer"), new.file("maintainer")
    )
    for expires, may_renew in [("1d", True), ("1y", False)]:
        second = openpgp_key(f"second-{expires}", expires=expires, created=time.time() - 10 * 86400)
        before = old.file("maintainer") | second.file("maintainer")
        assert signature_counts(before, new.file("maintainer")) is may_renew
    assert not signature_counts(old.file("developer"), new.file("developer"))
    for public in (old.public + b"\n", other.public):
        assert not signature_counts(
            old.file("maintainer"), old._replace(public=public).file("maintainer")
        )


def test_a_first_commit_and_then_a_folder_in_place_of_its_file(clone):
    commit_as_user(clone.open(), {"a": b"1", "absent": None}, "Add a\n")
    commit_as_user(clone.open(), {"a/b": b"2", "a": None}, "Move a\n")
    assert (clone.read("a/b"), clone.git("status", "--porcelain")) == ("2", "")
