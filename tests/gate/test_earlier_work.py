"""Work on unmerged branches outlives a later change of policy, and nothing else gains by that."""

import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.audit import audit
from gitaudit.gate.earlier_work import TRAILER
from gitaudit.gate.waivers import Waiver, format_waiver
from gitaudit.setup.guard import guard
from gitaudit.setup.keys.changes import find_key, head_keyring, retire_key, revoke_key
from tests.support.gate import entry, merge, pushed, record, verified
from tests.support.keys import UNSIGNED, adopt, ssh_key
from tests.support.loops import Project
from tests.support.reports import kinds, report_of

ALLOW = 'format = 1\n[push]\nunsigned = "allow"\n'


@pytest.fixture
def team(clone):
    return adopt(clone, {"types.ts": "1"})


def on_release(clone, *arguments, **options):
    is_new = not clone.git("branch", "--list", "release")
    clone.git("switch", "-q", *["-c"] * is_new, "release")
    commit = clone.commit(*arguments, **options)
    clone.git("switch", "-q", "main")
    return commit


def retire(clone, name):
    repo = clone.open()
    return retire_key(repo, find_key(head_keyring(repo), name))[0]


@pytest.mark.parametrize("kind", ["ssh", "openpgp"])
def test_a_retired_keys_work_stays_good_and_can_be_merged(clone, kind):
    team = adopt(clone, kind=kind)
    work = on_release(clone, {"a": "1"}, env=team.developer.env)
    retired = retire(clone, "developer")
    assert verified(clone, work) == pushed(clone, retired, {"release": work}) == set()
    merge(clone, "release")
    assert pushed(clone, retired) == verified(clone) == set()


def test_a_retired_key_signs_nothing_new_on_that_branch(clone, team):
    on_release(clone, {"a": "1"}, env=team.developer.env)
    retired = retire(clone, "developer")
    late = on_release(clone, {"a": "2"}, env=team.developer.env)
    refused = {(late, "signature")}
    assert verified(clone, late) == pushed(clone, retired, {"release": late}) == refused


def test_it_needs_no_branch_tip_and_outlives_a_successor_of_the_same_name(clone, team, tmp_path):
    work = on_release(clone, {"a": "1"}, env=team.developer.env)
    on_release(clone, {"a": "2"}, env=team.developer.env)
    retire(clone, "developer")
    clone.commit(ssh_key("developer").file("developer"))
    merge(clone, work)
    assert verified(clone.clone_to(tmp_path / "fresh", "--single-branch", "--no-local")) == set()


def test_a_retirement_may_land_through_a_merge(clone, team):
    work = on_release(clone, {"a": "1"}, env=team.developer.env)
    clone.git("switch", "-qc", "keys")
    retire(clone, "developer")
    clone.git("switch", "-q", "main")
    merge(clone, "keys")
    assert verified(clone, work) == set()


def test_revoking_the_key_afterwards_still_taints_it(clone, team):
    work = on_release(clone, {"a": "1"}, env=team.developer.env)
    retire(clone, "developer")
    _, revoked = revoke_key(clone.open(), "developer")
    refused = {(work, "signature")}
    assert verified(clone, work) == pushed(clone, revoked, {"release": work}) == refused
    merge(clone, "release")
    assert pushed(clone, revoked) == verified(clone) == refused


def test_a_retired_agents_work_is_still_held_to_an_agents_rules(clone):
    team = adopt(clone, config=ALLOW)
    files = {"log.md": "# Log\n" + entry(1), ".gitaudit/loop.toml": ""}
    work = on_release(clone, files, record(), env=team.agent.env)
    retire(clone, "agent/agent")
    [found] = audit(clone.open(), [work])
    assert (found.role, [each.rule for each in found.violations]) == ("agent", ["protected-path"])


def test_a_retired_maintainers_work_neither_changes_the_policy_nor_waives(clone, team):
    other = ssh_key("other")
    clone.commit(other.file("maintainer"))
    bad = on_release(clone, {"a": "1"}, env=UNSIGNED)
    on_release(clone, None, format_waiver(Waiver(bad, "signature", "Fine")), env=other.env)
    change = on_release(clone, {CONFIG_PATH: ALLOW}, env=other.env)
    retired = retire(clone, "other")
    refused = {(bad, "signature"), (change, "policy-change")}
    assert verified(clone, change) == pushed(clone, retired, {"release": change}) == refused


@pytest.mark.parametrize("fault", ["developer", "no change", "revoked", "unmerged"])
def test_only_a_maintainers_change_of_policy_names_earlier_work(clone, team, fault):
    other = ssh_key("other")
    clone.commit(other.file("maintainer"))
    work = on_release(clone, {"a": "1"}, env=team.developer.env)
    naming = f"Name it\n\n{TRAILER}: {work}\n"
    removal = dict.fromkeys(team.developer.file("developer"))
    clone.git("switch", "-qc", "keys")
    clone.commit(
        None if fault == "no change" else removal,
        naming,
        env=team.developer.env if fault == "developer" else other.env,
    )
    if fault == "no change":
        clone.commit(removal)
    clone.git("switch", "-q", "main")
    clone.commit(removal) if fault == "unmerged" else merge(clone, "keys")
    if fault == "revoked":
        revoke_key(clone.open(), "other")
    assert (work, "signature") in pushed(clone, clone.head, {"release": work})


def test_a_later_guard_spares_a_branchs_past_but_not_what_is_pushed_or_merged(clone, team):
    work = on_release(clone, {"types.ts": "2"})
    guarded = guard(clone.open(), ["types.ts"]).commit
    assert verified(clone, work) == set()
    assert "violation" not in kinds(report_of(clone))
    refused = {(work, "generated-path")}
    assert verified(clone, work, onto="main") == pushed(clone, guarded, {"new": work}) == refused
    late = on_release(clone, {"types.ts": "3"})
    assert verified(clone, late) == {(late, "generated-path")}
    merge(clone, work)
    assert pushed(clone, guarded) == verified(clone) == refused


@pytest.mark.slow
def test_a_review_lands_nothing_that_a_later_guard_makes_the_host_refuse(tmp_path):
    project = Project.create(tmp_path / "project", 1, files={"types.ts": "1"})
    project.git("switch", "-qc", "night")
    project.loop('echo 2 > types.ts; echo "<promise>DONE</promise>"')
    project.git("switch", "-q", "main")
    assert "Unmerged work on night" in project.gitaudit("guard", "types.ts").stdout
    guarded = project.head
    assert "generated-path" in project.gitaudit("review", "--accept-all", code=1).output
    assert project.head == guarded


@pytest.mark.slow
def test_a_night_on_a_tag_keeps_its_record_and_blame(tmp_path):
    project = Project.create(tmp_path / "project", 1)
    project.git("switch", "-qc", "release")
    project.loop('echo code > code.txt; echo "<promise>DONE</promise>"')
    project.git("tag", "-m", "Release", "v1")
    project.git("switch", "-q", "main")
    project.git("branch", "-D", "release")
    assert "1 unmerged commit, on v1" in project.gitaudit("key", "retire", "agent/agent").stdout
    project.git("switch", "-q", "--detach", "v1")
    assert verified(project) == set()
    assert [each.trust for each in report_of(project).iterations] == ["signed"]
    assert "Agents wrote 1 of 1" in project.gitaudit("blame", "code.txt").stdout
