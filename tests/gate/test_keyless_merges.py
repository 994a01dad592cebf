import pytest

from gitaudit.config.config_toml import CONFIG_PATH, LOOP_PATH
from gitaudit.gate.audit import audit
from gitaudit.gate.waivers import Waiver, format_waiver
from tests.support.gate import merge, pushed, rules_broken_by, verified
from tests.support.keys import UNSIGNED, adopt, ssh_key

KEYLESS = '[push]\nunsigned = "allow"\n'
GUARD = '[[generated]]\nname = "out"\npaths = ["out"]\n'


def pull(clone, fork, files, env=UNSIGNED):
    """Commit on `fork`, merge main into that as `git pull` does, and make the result main."""
    old = clone.head
    clone.git("reset", "--hard", fork)
    clone.commit(files, env=env)
    merge(clone, old, env=UNSIGNED)
    return old


def rules(violations):
    return {rule for _, rule in violations}


def test_a_pull_may_cross_a_maintainers_changes(clone):
    adopt(clone, config=KEYLESS)
    fork = clone.head
    ann = ssh_key("ann")
    clone.commit(ann.file("maintainer"))
    second_fork = clone.commit(ssh_key("bob").file("developer"), env=ann.env)
    for number, start in enumerate((fork, fork, second_fork)):
        old = pull(clone, start, {f"work{number}": "1"})
        assert pushed(clone, old) == verified(clone) == verified(clone, f"{old}..") == set()
        assert [found.violations for found in audit(clone.open(), [clone.head])] == [[]]
        clone.commit(ssh_key(f"new{number}").file("developer"), env=ann.env)


@pytest.mark.parametrize("later_commits", [0, 1])
def test_a_pull_may_cross_the_adoption(clone, later_commits):
    fork = clone.commit({"a": "1"})
    adopt(clone, config=KEYLESS)
    for _ in range(later_commits):
        clone.commit()
    old = pull(clone, fork, {"work": "1"})
    assert pushed(clone, old) == verified(clone) == set()


def test_anyone_may_merge_a_maintainers_change_but_only_where_keys_are_optional(clone):
    adopt(clone, config=KEYLESS)
    for config, expected in (("format = 1\n", set()), (KEYLESS, {"policy-change"})):
        clone.git("switch", "-C", "side")
        clone.commit({CONFIG_PATH: config})
        clone.git("switch", "main")
        old = clone.head
        merge(clone, "side", env=UNSIGNED if not expected else ssh_key("developer").env)
        assert rules(pushed(clone, old)) - {"signature"} == expected


def test_a_merge_lends_no_authority_to_an_unsigned_change(clone):
    adopt(clone, config=KEYLESS)
    old = clone.head
    clone.git("switch", "-c", "side")
    grab = clone.commit(ssh_key("eve").file("maintainer"), env=UNSIGNED)
    clone.git("switch", "main")
    merge(clone, "side", env=UNSIGNED)
    assert (grab, "policy-change") in pushed(clone, old) & verified(clone)


def test_a_pull_does_not_get_round_a_newer_guard(clone):
    adopt(clone, config=KEYLESS)
    fork = clone.head
    clone.commit({CONFIG_PATH: KEYLESS + GUARD})
    old = pull(clone, fork, {"out": "by hand"})
    assert rules(pushed(clone, old)) == {"generated-path"}


def test_a_pull_does_not_pass_a_setting_off_as_older_than_the_adoption(clone):
    fork = clone.commit({"a": "1"})
    adopt(clone, config=KEYLESS)
    old = pull(clone, fork, {LOOP_PATH: 'notify = "x"'})
    assert rules(pushed(clone, old)) == {"policy-change"}


def test_a_pull_does_not_revive_a_retired_maintainers_waiver(clone):
    ann = ssh_key("ann")
    adopt(clone, ann.file("maintainer"), config=KEYLESS)
    fork = clone.head
    old = clone.commit(dict.fromkeys(ann.file("maintainer")))
    clone.git("reset", "--hard", fork)
    clone.commit(None, format_waiver(Waiver(fork, "signature", "Why")), env=ann.env)
    merge(clone, old, env=UNSIGNED)
    assert rules(pushed(clone, old)) == {"policy-change"}


def test_neither_side_of_a_merge_revives_a_retired_maintainer(clone):
    ann = ssh_key("ann")
    adopt(clone, ann.file("maintainer"), config=KEYLESS)
    fork = clone.head
    clone.commit(dict.fromkeys(ann.file("maintainer")))
    old = pull(clone, fork, ssh_key("eve").file("maintainer"), env=ann.env)
    assert rules(pushed(clone, old)) == {"policy-change"}
    side = clone.git("rev-parse", "HEAD^")
    clone.git("reset", "--hard", old)
    merge(clone, side, env=UNSIGNED)
    assert rules(pushed(clone, old)) == rules(verified(clone)) == {"policy-change"}


def test_a_key_counts_on_a_branch_from_before_its_enrolment(clone):
    adopt(clone)
    clone.git("branch", "old")
    ann = ssh_key("ann")
    clone.commit(ann.file("developer"))
    clone.git("switch", "old")
    assert rules_broken_by(clone, env=ann.env) == set()
    assert rules_broken_by(clone, env=ssh_key("eve").env) == {"signature"}
