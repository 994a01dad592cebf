"""Which policy judges which commit."""

import pytest

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.gate.audit import audit
from gitaudit.gate.mainline import order_along
from gitaudit.gate.policy import policy_in_folder
from gitaudit.gate.verify import verify
from gitaudit.gate.waivers import Waiver, format_waiver
from tests.support.gate import broken, entry, merge, pushed, verified
from tests.support.keys import UNSIGNED, adopt, ssh_key


@pytest.fixture
def forge():
    return ssh_key("forge")


@pytest.fixture
def team(clone, forge):
    return adopt(clone, forge.file("forge"))


def on_branch(clone, name, *commits, start="main"):
    """Make each (files, signer) on a new branch, and come back to main."""
    clone.git("checkout", "-qb", name, start)
    made = [
        clone.commit(files, env=signer.env if signer else UNSIGNED) for files, signer in commits
    ]
    clone.git("checkout", "-q", "main")
    return made[-1]


def test_an_old_branch_revives_no_retired_key(clone, team):
    work = on_branch(clone, "old", ({"a": "1"}, team.developer))
    retired = clone.commit(dict.fromkeys(team.developer.file("developer")))
    assert pushed(clone, retired, {"old": work}) == {(work, "signature")}
    merge(clone, "old")
    accepted_earlier = {"main": retired, "old": work}
    assert pushed(clone, accepted_earlier) == verified(clone) == {(work, "signature")}


def test_a_commit_is_laid_out_with_the_step_that_merges_it():
    graph = {"root": (), "open": ("root",), "side": ("root",), "step": ("root",)}
    graph |= {"merge": ("step", "side"), "again": ("merge", "side")}
    order = order_along(graph, ["root", "step", "merge", "again"]).order
    assert order == ["root", "step", "side", "merge", "again", "open"]


def test_an_adoption_is_shown_as_signed_by_the_key_that_it_brings(clone, team):
    adoption, entry_only = clone.head, clone.commit({"log.md": "# Log\n" + entry(1)})
    first, second = audit(clone.open(), [adoption, entry_only])
    assert (first.signature.state, first.changes_policy) == ("good", True)
    assert not second.changes_policy


def test_a_new_key_counts_only_once_it_has_landed(clone, team):
    new = ssh_key("new")
    work = on_branch(clone, "side", (new.file("developer"), team.maintainer), ({"a": "1"}, new))
    assert pushed(clone, clone.head, {"side": work}) == {(work, "signature")}
    assert pushed(clone, clone.head, {"main": work}) == set()


@pytest.mark.parametrize("merger", ["maintainer", "forge", "developer"])
def test_who_may_merge_a_maintainers_change_of_policy(clone, team, forge, merger):
    before = clone.head
    on_branch(clone, "side", (ssh_key("new").file("developer"), team.maintainer))
    commit = merge(clone, "side", env=(team._asdict() | {"forge": forge})[merger].env)
    expected = {(commit, "policy-change")} if merger == "developer" else set()
    assert pushed(clone, before) == verified(clone) == expected


def test_a_maintainer_who_undoes_a_refused_policy_can_change_it_again(clone, team):
    grab, new = ssh_key("grab").file("maintainer"), ssh_key("new")
    refused = clone.commit(grab, env=team.developer.env)
    clone.commit(dict.fromkeys(grab))
    clone.commit(new.file("developer"))
    clone.commit(env=new.env)
    assert verified(clone) == {(refused, "policy-change")}


def test_a_change_of_policy_takes_effect_though_it_breaks_another_rule(clone, team):
    new = ssh_key("new")
    both = clone.commit(new.file("developer") | {"log.md": ""})
    clone.commit(env=new.env)
    assert verified(clone) == {(both, "log-append-only")}


@pytest.mark.parametrize("signer", ["maintainer", "developer"])
def test_a_bad_change_of_policy_is_refused_once(clone, team, signer):
    clone.commit({CONFIG_PATH: "protcted = []"}, env=getattr(team, signer).env)
    assert len(verify(clone.open()).violations) == 1


def test_a_forge_cannot_change_the_policy_itself(clone, team, forge):
    on_branch(clone, "side", ({"a": "1"}, team.developer))
    commit = merge(clone, "side", {CONFIG_PATH: "protected = []"}, env=forge.env)
    assert verified(clone) == {(commit, "policy-change")}


def test_two_branches_cannot_retire_a_maintainer_each(clone, team, forge):
    other = ssh_key("other").file("maintainer")
    clone.commit(other)
    on_branch(clone, "side", (dict.fromkeys(team.maintainer.file("maintainer")), team.maintainer))
    before = clone.commit(dict.fromkeys(other))
    commit = merge(clone, "side", env=forge.env)
    assert pushed(clone, before) == verified(clone) == {(commit, "policy-change")}


def test_a_merge_cannot_roll_the_policy_back(clone, team, forge):
    on_branch(clone, "old", ({"a": "1"}, team.developer))
    clone.commit(dict.fromkeys(team.developer.file("developer")))
    on_branch(clone, "side", ({"b": "1"}, team.maintainer), start="main^")
    commit = merge(clone, "side", team.developer.file("developer"), env=forge.env)
    assert verified(clone) == {(commit, "policy-change")}


def test_an_octopus_cannot_revive_a_key_by_naming_old_parents(clone, team, forge):
    before_key, key = clone.head, ssh_key("old").file("developer")
    with_key = clone.commit(key)
    tip = clone.commit(dict.fromkeys(key))
    parents = ("-p", tip, "-p", with_key, "-p", before_key)
    commit = clone.git(
        "commit-tree", "-S", f"{with_key}^{{tree}}", *parents, "-m", "x", env=forge.env
    )
    for branch in ("main", "side"):
        assert pushed(clone, tip, {branch: commit}) == {(commit, "policy-change")}


def test_merging_the_default_branch_brings_its_policy_along(clone, team, forge):
    on_branch(clone, "side", ({"a": "1"}, team.developer))
    tip = clone.commit({CONFIG_PATH: "protected = []"})
    clone.git("checkout", "-q", "side")
    caught_up = merge(clone, "main", env=team.developer.env)
    assert pushed(clone, tip, {"side": caught_up}) == set()
    clone.git("checkout", "-q", "main")
    merge(clone, "side", env=forge.env)
    assert pushed(clone, tip) == verified(clone) == set()


def test_criss_cross_merges_inherit_the_policy(clone, team):
    one = on_branch(clone, "side", ({"a": "1"}, team.developer))
    two = clone.commit({CONFIG_PATH: "protected = []"})
    merge(clone, one)
    clone.commit({CONFIG_PATH: 'protected = ["x"]'})
    clone.git("checkout", "-q", "side")
    merge(clone, two, env=team.developer.env)
    merge(clone, "main", env=team.developer.env)
    assert verified(clone) == set()


@pytest.mark.parametrize("changed_by", [None, "host", "puller"])
def test_a_pull_merge_may_not_cross_a_change_of_policy(clone, team, changed_by):
    policy = {CONFIG_PATH: "protected = []"}
    old = on_branch(
        clone, "host", (policy if changed_by == "host" else {"a": "1"}, team.maintainer)
    )
    clone.commit(policy if changed_by == "puller" else {"b": "1"})
    commit = merge(clone, "host")
    assert pushed(clone, old) == ({(commit, "policy-change")} if changed_by else set())


def test_the_policy_may_change_after_a_pull_merge(clone, team):
    old = on_branch(clone, "host", ({"a": "1"}, team.developer))
    clone.commit({"b": "1"})
    merge(clone, "host")
    clone.commit({CONFIG_PATH: "protected = []"})
    assert pushed(clone, old) == set()


class TestAdoption:
    @pytest.fixture
    def rewritten(self, clone):
        self.first = clone.commit({"log.md": "one\n"})
        return clone.commit({"log.md": "two\n"})

    def test_what_came_before_is_exempt_except_on_a_host_that_was_guarding(self, clone, rewritten):
        assert verified(clone) == pushed(clone, None) == {(rewritten, "log-append-only")}
        adopt(clone)
        assert verified(clone) == pushed(clone, None) == set()
        assert pushed(clone, self.first) == {(rewritten, "log-append-only")}

    def test_listed_open_branches_are_exempt_up_to_their_tips(self, clone, rewritten):
        listed = on_branch(clone, "listed", ({"a": "1"}, None))
        later = on_branch(clone, "later", ({"b": "1"}, None), start="listed")
        adopt(clone, config=f'[adoption]\nexempt = ["{listed}", "{"0" * 40}"]\n')
        before = clone.head
        merge(clone, "listed")
        assert verified(clone) == pushed(clone, before) == set()
        assert pushed(clone, before, {"later": later}) == {(later, "signature")}

    @pytest.mark.parametrize("merger", ["maintainer", "forge"])
    def test_no_forge_brings_in_a_policy_from_an_exempt_branch(self, clone, forge, merger):
        clone.commit()
        grab = on_branch(clone, "open", (ssh_key("grab").file("maintainer"), None))
        team = adopt(clone, forge.file("forge"), f'[adoption]\nexempt = ["{grab}"]\n')
        clone.git("checkout", "-qb", "side")
        merge(clone, "open", env=team.developer.env)
        clone.commit(ssh_key("new").file("developer"))
        clone.git("checkout", "-q", "main")
        commit = merge(clone, "side", env=(forge if merger == "forge" else team.maintainer).env)
        assert verified(clone) == ({(commit, "policy-change")} if merger == "forge" else set())

    def test_a_forge_may_bring_in_exempt_work_beside_a_maintainers_policy(self, clone, forge):
        clone.commit()
        work = on_branch(clone, "open", ({"a": "1"}, None))
        adopt(clone, forge.file("forge"), f'[adoption]\nexempt = ["{work}"]\n')
        clone.git("checkout", "-qb", "side")
        merge(clone, "open")
        clone.commit(ssh_key("new").file("developer"))
        clone.git("checkout", "-q", "main")
        merge(clone, "side", env=forge.env)
        assert verified(clone) == set()

    def test_a_merge_that_leaves_an_adoption_out_is_judged_by_it(self, clone):
        clone.commit()
        clone.git("checkout", "-qb", "side")
        adopt(clone)
        clone.git("checkout", "-q", "main")
        commit = merge(clone, "side", None, "-s", "ours", env=UNSIGNED)
        assert (commit, "signature") in verified(clone)

    def test_a_file_in_place_of_the_key_folder_is_no_adoption(self, clone):
        clone.commit()
        clone.commit({KEYS_PATH: "a file", "log.md": "one\n"})
        clone.commit({KEYS_PATH: None, "log.md": "two\n"})
        adopt(clone)
        assert verified(clone) == set()

    def test_keys_alone_are_an_adoption(self, clone, rewritten):
        clone.commit(ssh_key("lead").file("maintainer"))
        assert verified(clone) == set()

    def test_removing_the_policy_exempts_nothing(self, clone):
        team = adopt(clone)
        clone.git("rm", "-rq", ".gitaudit")
        removal = clone.commit({"log.md": ""}, env=UNSIGNED)
        adopt(clone, team=team)
        assert {(removal, "signature"), (removal, "log-append-only")} <= verified(clone)

    @pytest.mark.parametrize("keeps_policy", [True, False])
    def test_a_merge_onto_a_fresh_root_exempts_nothing(self, clone, keeps_policy):
        pin = [adopt(clone).maintainer.fingerprint]
        doctored = clone.commit({"log.md": "doctored\n"}, env=UNSIGNED)
        empty = clone.git("mktree")
        root = clone.git("commit-tree", empty, "-m", "Root")
        tree = "HEAD^{tree}" if keeps_policy else empty
        top = clone.git("commit-tree", tree, "-p", root, "-p", doctored, "-m", "Merge")
        clone.git("merge", "--ff-only", top)
        expected = {(doctored, "log-append-only"), (top, "signature")}
        assert expected <= verified(clone) == pushed(clone, None, root_keys=pin)
        assert expected <= verified(clone, "HEAD^..", root_keys=pin)
        assert expected <= verified(clone, f"{doctored}^..")

    @pytest.mark.parametrize("more", [False, True])
    def test_adoption_may_land_as_a_pull_request(self, clone, rewritten, more):
        clone.git("checkout", "-qb", "side")
        team = adopt(clone)
        if more:
            clone.commit({CONFIG_PATH: "protected = []"})
        clone.git("checkout", "-q", "main")
        before = clone.commit({"a": "1"}, env=UNSIGNED)
        merge(clone, "side", env=team.developer.env if more else UNSIGNED)
        clone.commit()
        pin = [team.maintainer.fingerprint]
        assert verified(clone, root_keys=pin) == verified(clone, "HEAD^..", root_keys=pin) == set()
        assert pushed(clone, before, root_keys=pin) == set()

    def test_a_root_key_pins_the_first_keys(self, clone, rewritten):
        team = adopt(clone)
        adoption, right = clone.head, [team.maintainer.fingerprint]
        clone.commit()
        assert verified(clone, root_keys=right) == pushed(clone, None, root_keys=right) == set()
        for wrong in ([ssh_key("other").fingerprint], [team.developer.fingerprint]):
            refusal = {(adoption, "policy-change")}
            assert verified(clone, root_keys=wrong) == refusal
            assert verified(clone, "HEAD^..", root_keys=wrong) == refusal
            assert pushed(clone, rewritten, root_keys=wrong) == refusal

    def test_a_pinned_repository_with_no_keys_fails(self, clone):
        tip, pin = clone.commit(), ["A" * 40]
        refusal = {(tip, "policy-change")}
        assert verified(clone, root_keys=pin) == pushed(clone, None, root_keys=pin) == refusal

    def test_a_folder_judges_all_of_history(self, clone, rewritten):
        adopt(clone)
        found = verified(clone, fixed=policy_in_folder(clone.path / ".gitaudit"))
        assert found == {
            (self.first, "signature"),
            (rewritten, "signature"),
            (rewritten, "log-append-only"),
        }


class TestWaivers:
    @pytest.fixture
    def leak(self, clone, team):
        self.before = clone.commit({"log.md": "# Log\n" + entry(1, "hunter2")})
        return clone.commit({"log.md": "# Log\n" + entry(1, "[removed]")})

    def waive(self, clone, commit, rule="log-append-only", **options):
        return clone.commit(None, format_waiver(Waiver(commit, rule, "A leak")), **options)

    def test_one_excuses_its_commit_even_outside_the_range(self, clone, leak):
        self.waive(clone, leak)
        assert pushed(clone, self.before) == verified(clone) == verified(clone, leak) == set()

    def test_it_must_be_a_maintainers_and_name_the_rule(self, clone, team, leak):
        self.waive(clone, leak, env=team.developer.env)
        self.waive(clone, leak, "signature")
        assert verified(clone) == {(leak, "log-append-only")}

    def test_an_old_branch_still_merges(self, clone, team, leak):
        self.waive(clone, leak)
        log = "# Log\n" + entry(1, "hunter2") + entry(2)
        on_branch(clone, "old", ({"log.md": log}, team.developer), start=self.before)
        merge(clone, "old", {"log.md": log.replace("hunter2", "[removed]")})
        assert verified(clone) == set()

    def test_a_self_made_maintainer_cannot_waive(self, clone, team):
        grab = clone.commit(
            ssh_key("grab").file("maintainer")
            | team.developer.file("maintainer")
            | dict.fromkeys(team.developer.file("developer")),
            env=team.developer.env,
        )
        self.waive(clone, grab, "policy-change", env=team.developer.env)
        assert verified(clone) == verified(clone, grab) == {(grab, "policy-change")}

    def test_a_change_of_policy_may_be_waived_on_its_own_branch(self, clone, team):
        new = ssh_key("new")
        clone.git("checkout", "-qb", "side")
        added = clone.commit(new.file("developer"), env=team.developer.env)
        self.waive(clone, added, "policy-change")
        clone.git("checkout", "-q", "main")
        merge(clone, "side")
        clone.commit(env=new.env)
        assert verified(clone) == set()

    def test_a_waived_change_of_policy_takes_effect(self, clone, team):
        new = ssh_key("new")
        self.waive(
            clone, clone.commit(new.file("developer"), env=team.developer.env), "policy-change"
        )
        clone.commit(env=new.env)
        assert verified(clone) == set()


def test_a_window_with_a_gap_is_judged_by_the_policy_of_its_time(clone, team):
    early = clone.commit(env=team.developer.env)
    clone.commit(dict.fromkeys(team.developer.file("developer")))
    clone.commit()
    late = clone.commit(env=team.developer.env)
    found = list(audit(clone.open(), [late, early]))
    assert [each.commit.id for each in found] == [early, late]
    assert broken(found[0].violations + found[1].violations) == {(late, "signature")}
