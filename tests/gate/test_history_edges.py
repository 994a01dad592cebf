"""The edges of judging history: renewals, root keys, revocations, ranges and pushes."""

import time

import pytest

from gitaudit.commits.user_commit import commit_as_user, refuse_uncommitted
from gitaudit.commits.waive import waive
from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.audit import audit
from gitaudit.gate.judge import judge_next
from gitaudit.gate.policy import policy_in_folder
from gitaudit.gate.push import outgoing_push
from gitaudit.gate.verify import verify
from gitaudit.gate.waivers import Waiver, format_waiver
from gitaudit.util.errors import GitauditError
from tests.support.gate import broken, entry, merge, pushed, record, verified
from tests.support.keys import UNSIGNED, adopt, exported, gpg, openpgp_key, ssh_key

ZERO = "0" * 40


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


class TestRevocation:
    def test_a_revoked_maintainers_waiver_no_longer_counts(self, clone):
        other = ssh_key("other")
        adopt(clone, other.file("maintainer"))
        edit = clone.commit({"log.md": ""})
        message = format_waiver(Waiver(edit, "log-append-only", "Why"))
        waiver = clone.commit(None, message, env=other.env)
        clone.commit(dict.fromkeys(other.file("maintainer")) | other.file("revoked"))
        assert verified(clone) == {(edit, "log-append-only"), (waiver, "signature")}

    def test_it_spares_a_branch_that_was_open_at_adoption(self, clone):
        gone, start = ssh_key("gone"), clone.commit()
        open_tip = clone.commit({"a": "1"}, env=gone.env)
        clone.git("reset", "--hard", start)
        adopt(clone, gone.file("developer"), f'[adoption]\nexempt = ["{open_tip}"]\n')
        merge(clone, open_tip)
        clone.commit(dict.fromkeys(gone.file("developer")) | gone.file("revoked"))
        [found] = audit(clone.open(), [open_tip])
        assert found.exempt and found.signature.key and not found.violations

    def test_a_commit_after_it_is_refused_once(self, clone):
        gone = ssh_key("gone")
        adopt(clone, gone.file("revoked"))
        clone.commit(env=gone.env)
        assert [found.rule for found in verify(clone.open()).violations] == ["signature"]

    def test_a_policy_folder_stands_in_for_all_of_historys_policies(self, clone):
        team = adopt(clone)
        work = clone.commit(env=team.developer.env)
        fixed = policy_in_folder(clone.path / ".gitaudit")
        clone.commit(
            dict.fromkeys(team.developer.file("developer")) | team.developer.file("revoked")
        )
        clone.commit(env=team.developer.env)
        assert verified(clone, fixed=fixed) == set()
        assert (work, "signature") in verified(clone)


def test_a_refused_policy_stays_out_until_each_change_in_it_is_waived(clone):
    team, one, two = adopt(clone), ssh_key("one"), ssh_key("two")
    first = clone.commit(one.file("developer"), env=team.developer.env)
    second = clone.commit(two.file("developer"), env=team.developer.env)
    clone.commit(None, format_waiver(Waiver(second, "policy-change", "Why")))
    clone.commit(None, format_waiver(Waiver(first, "signature", "Why")))
    work = clone.commit(env=one.env)
    assert verified(clone) == {(first, "policy-change"), (work, "signature")}


def test_verify_counts_what_it_judged_and_lists_every_waiver(clone):
    clone.commit()
    adopt(clone)
    edit = clone.commit({"log.md": ""})
    waivers = [Waiver(edit, rule, "Why") for rule in ("signature", "log-append-only")]
    for waiver in waivers:
        clone.commit(None, format_waiver(waiver))
    whole, part = verify(clone.open()), verify(clone.open(), [f"{edit}^!"])
    assert (whole.checked, whole.exempt, whole.waivers) == (4, 1, waivers)
    assert (part.checked, part.violations, part.waivers) == (1, [], waivers[1:])


def test_a_checked_out_branch_is_judged_by_the_default_branchs_policy(clone):
    adopt(clone)
    new = ssh_key("new")
    clone.git("checkout", "-qb", "side")
    clone.commit(new.file("developer"))
    work = clone.commit(env=new.env)
    assert verified(clone) == verified(clone, onto="main") == {(work, "signature")}
    assert verify(clone.open(), onto="side").checked == 0
    with pytest.raises(GitauditError, match="names no commit"):
        verify(clone.open(), onto="nowhere")


def test_a_reader_of_a_shallow_clone_takes_the_policy_where_it_ends(clone, tmp_path):
    adopt(clone)
    end, unsigned = clone.commit(), clone.commit(env=UNSIGNED)
    shallow = clone.clone_to(tmp_path / "shallow", "--depth", "2")
    first, second = audit(shallow.open(), [end, unsigned])
    assert first.exempt and broken(second.violations) == {(unsigned, "signature")}


def test_a_reader_meets_the_commits_before_adoption_as_exempt(clone):
    early = clone.commit()
    adopt(clone)
    found = audit(clone.open(), [clone.head, early])
    assert [(each.commit.id, each.exempt) for each in found] == [(early, True), (clone.head, False)]


class TestPushes:
    def test_a_branch_may_use_a_key_that_lands_with_it_unless_that_push_is_refused(self, clone):
        adopt(clone)
        before, new = clone.head, ssh_key("new")
        main, work = clone.commit(new.file("developer")), clone.commit(env=new.env)
        assert pushed(clone, before, {"main": main, "side": work}) == set()
        clone.git("reset", "--hard", main)
        bad, work = clone.commit(env=UNSIGNED), clone.commit(env=new.env)
        found = pushed(clone, before, {"main": bad, "side": work})
        assert found == {(bad, "signature"), (work, "signature")}

    def test_only_an_empty_host_takes_a_baseline(self, clone):
        before = clone.commit({"log.md": "one\n"})
        edit = clone.commit({"log.md": "two\n"})
        clone.commit({CONFIG_PATH: ""})
        assert pushed(clone, before) == {(edit, "log-append-only")}
        assert pushed(clone, None) == set()

    def test_pre_push_believes_the_remote_over_its_tracking_refs(self, clone):
        old, new = clone.commit(), clone.commit()
        for name in ("main", "gone"):
            clone.git("update-ref", f"refs/remotes/origin/{name}", new)
        lines = [
            ["HEAD", new, "refs/heads/main", old],
            ["HEAD", new, "refs/heads/gone", ZERO],
            ["(delete)", ZERO, "refs/heads/unfetched", "f" * 40],
            ["HEAD", new, "refs/tags/v1", ZERO],
        ]
        push = outgoing_push(clone.open(), "origin", lines)
        assert push.branches == {"main": old}
        assert push.updates == {"main": new, "gone": new, "unfetched": None}


def test_a_waiver_is_made_only_for_a_commit_of_this_branch_and_with_a_reason(clone):
    adopt(clone)
    edit = clone.commit({"log.md": ""})
    with pytest.raises(GitauditError, match="needs a reason"):
        waive(clone.open(), edit, "log-append-only", " ")
    waive(clone.open(), edit, "log-append-only", f"Leaked ghp_{'a1' * 18}")
    assert clone.git("log", "-1", "--format=%B").endswith("Reason: Leaked [masked]")
    clone.git("reset", "--hard", f"{edit}^")
    with pytest.raises(GitauditError, match="commit of this branch"):
        waive(clone.open(), edit, "log-append-only", "Why")


def test_uncommitted_edits_are_refused_or_taken_as_they_are(clone):
    clone.commit({"a": "1", "b": "1"})
    clone.write({"a": "2"})
    refuse_uncommitted(clone.open())
    refuse_uncommitted(clone.open(), "b")
    with pytest.raises(GitauditError, match=r"^a has changes"):
        refuse_uncommitted(clone.open(), "a", "b")
    commit_as_user(clone.open(), {}, "Change\n", ["a"])
    assert clone.git("show", "HEAD:a") == "2"


def test_a_push_from_a_shallow_clone_cannot_be_judged_past_its_end(clone, tmp_path):
    clone.commit()
    clone.commit()
    shallow = clone.clone_to(tmp_path / "shallow", "--depth", "1")
    with pytest.raises(GitauditError, match="shallow"):
        pushed(shallow, None)


def test_a_set_with_a_gap_in_a_merged_branch_is_read_parents_first(clone):
    clone.commit()
    clone.git("checkout", "-qb", "side")
    first, _ = clone.commit({"a": "1"}), clone.commit()
    clone.git("checkout", "-q", "main")
    merged = merge(clone, "side")
    assert [each.commit.id for each in audit(clone.open(), [merged, first])] == [first, merged]


def test_the_commit_that_retires_its_own_key_is_still_well_signed(clone):
    team = adopt(clone, ssh_key("other").file("maintainer"))
    retiring = clone.commit(dict.fromkeys(team.maintainer.file("maintainer")))
    [found] = audit(clone.open(), [retiring])
    assert (found.signature.state, found.violations) == ("good", [])


def test_a_first_commit_and_then_a_folder_in_place_of_its_file(clone):
    commit_as_user(clone.open(), {"a": b"1", "absent": None}, "Add a\n")
    commit_as_user(clone.open(), {"a/b": b"2", "a": None}, "Move a\n")
    assert (clone.read("a/b"), clone.git("status", "--porcelain")) == ("2", "")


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


def test_the_shallow_end_of_another_branch_sets_no_policy(clone, tmp_path):
    adopt(clone)
    ann = ssh_key("ann")
    clone.git("switch", "-qc", "side")
    end, work = clone.commit(ann.file("developer")), clone.commit(env=ann.env)
    clone.git("switch", "-q", "main")
    for _ in range(2):
        clone.commit()
    clone.git("clone", "--depth=2", "--no-single-branch", clone.path.as_uri(), tmp_path / "cut")
    found = audit(type(clone)(tmp_path / "cut").open(), [end, work])
    assert broken(each for one in found for each in one.violations) == {(work, "signature")}


def test_a_branch_can_be_verified_where_there_is_no_default_one(clone):
    clone.git("switch", "-qc", "side")
    clone.commit({"log.md": "One\n"})
    edit = clone.commit({"log.md": "Two\n"})
    clone.git("switch", "-q", "--orphan", "unborn")
    assert verified(clone, "side") == {(edit, "log-append-only")}
    pinned = verified(clone, "side", root_keys=["A" * 40])
    assert pinned == {(edit, "log-append-only"), (None, "policy-change")}


def test_an_entry_that_an_agent_puts_in_the_header_is_no_entry(clone):
    config = 'format = 1\n[log]\nheader_ends = "## Log"\n'
    team = adopt(clone, {"log.md": "# Notes\n"}, config)
    text = f"# Notes\n{entry(1)}\n## Log\n"
    commit = clone.commit({"log.md": text}, record(), env=team.agent.env)
    assert (commit, "iteration-record") in verified(clone)
