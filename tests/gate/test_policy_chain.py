import time

import pytest

from gitaudit.gate.waivers import Waiver, format_waiver
from tests.support.gate import merge, verified
from tests.support.keys import UNSIGNED, adopt, openpgp_key, ssh_key


class TestRootKeys:
    def test_an_openpgp_fingerprint_as_people_type_it(self, clone):
        key = openpgp_key("lead")
        clone.commit(key.file("maintainer"), env=key.env)
        typed = f"0x{key.fingerprint[:20]}  {key.fingerprint[20:]}".lower()
        assert verified(clone, root_keys=[typed]) == set()

    def test_it_must_not_have_expired(self, clone):
        key = openpgp_key("root", expires="1d")
        later = {"GIT_COMMITTER_DATE": f"{int(time.time()) + 2 * 86400} +0000"}
        commit = clone.commit(key.file("maintainer"), env=key.env | later)
        assert verified(clone, root_keys=[key.fingerprint]) == {(commit, "policy-change")}

    def test_it_must_sign_as_a_maintainer(self, clone):
        key = ssh_key("root")
        commit = clone.commit(key.file("developer") | ssh_key("x").file("maintainer"), env=key.env)
        assert verified(clone, root_keys=[key.fingerprint]) == {(commit, "policy-change")}

    @pytest.mark.parametrize("widened", [False, True])
    def test_it_must_have_signed_the_very_policy_that_is_merged(self, clone, widened):
        key = ssh_key("root")
        clone.commit()
        clone.git("checkout", "-qb", "side")
        clone.commit(key.file("maintainer"), env=key.env)
        clone.git("checkout", "-q", "main")
        commit = merge(clone, "side", ssh_key("extra").file("maintainer") if widened else None)
        found = verified(clone, root_keys=[key.fingerprint])
        assert found == ({(commit, "policy-change")} if widened else set())


def test_a_refused_policy_stays_out_until_each_change_in_it_is_waived(clone):
    team, one, two = adopt(clone), ssh_key("one"), ssh_key("two")
    first = clone.commit(one.file("developer"), env=team.developer.env)
    second = clone.commit(two.file("developer"), env=team.developer.env)
    clone.commit(None, format_waiver(Waiver(second, "policy-change", "Why")))
    clone.commit(None, format_waiver(Waiver(first, "signature", "Why")))
    work = clone.commit(env=one.env)
    assert verified(clone) == {(first, "policy-change"), (work, "signature")}


def test_a_refused_change_that_was_undone_does_not_hold_up_a_waived_one(clone):
    adopt(clone)
    ann, bob = ssh_key("ann"), ssh_key("bob")
    undone = clone.commit(ann.file("developer"), env=UNSIGNED)
    clone.git("rm", "-q", *ann.file("developer"))
    clone.commit()
    waived = clone.commit(bob.file("developer"), env=UNSIGNED)
    for rule in ("signature", "policy-change"):
        clone.commit(None, format_waiver(Waiver(waived, rule, "Reviewed")))
    clone.commit(env=bob.env)
    assert verified(clone) == {(undone, "signature"), (undone, "policy-change")}
