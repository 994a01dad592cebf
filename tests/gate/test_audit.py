from gitaudit.gate.audit import audit
from gitaudit.gate.policy import policy_in_folder
from gitaudit.gate.verify import verify
from gitaudit.gate.waivers import Waiver, format_waiver
from tests.support.gate import broken, merge, verified
from tests.support.keys import UNSIGNED, adopt, ssh_key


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
