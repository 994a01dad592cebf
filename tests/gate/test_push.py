"""Real pushes, through the installed hooks."""

import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.push import outgoing_push
from gitaudit.util.errors import GitauditError
from tests.support.gate import entry, pushed
from tests.support.keys import UNSIGNED, adopt, ssh_key
from tests.support.repos import Clone

LOG = "# Log\n" + entry(1)
ZERO = "0" * 40


@pytest.fixture
def guarded(clone, host):
    """A clone whose main is on a guarded host."""
    host.gitaudit("install-hooks")
    clone.git("remote", "add", "origin", host.path)
    clone.commit({"log.md": LOG})
    clone.git("push", "-qu", "origin", "main")
    return clone


def refusal(clone, *arguments):
    said = clone.run("git", "push", *arguments, code=1).stderr
    assert "push refused" in said, said
    return said


def test_a_tag_lets_no_commit_in(guarded):
    edit = guarded.commit({"log.md": "doctored\n"})
    guarded.git("tag", "-am", "v1", "v1")
    guarded.git("tag", "blob", "HEAD:log.md")
    guarded.git("notes", "add", "-m", "note")
    guarded.git("push", "origin", "v1", "blob", "refs/notes/commits", "HEAD:refs/pull/1/head")
    for branch in ("main", "other"):
        assert f"log-append-only {edit[:12]} log.md" in refusal(
            guarded, "origin", f"HEAD:refs/heads/{branch}"
        )


def test_one_bad_branch_refuses_the_whole_push(guarded, host):
    before = guarded.head
    guarded.commit({"a": "1"})
    guarded.git("checkout", "-qb", "bad")
    guarded.commit({"log.md": None})
    assert "log-append-only" in refusal(guarded, "origin", "main", "bad")
    assert host.head == before


def test_the_default_branch_is_never_rewound_or_deleted(guarded, host):
    host.git("symbolic-ref", "refs/heads/alias", "refs/heads/main")
    guarded.git("commit", "--amend", "-m", "Reworded")
    for refspec in ("+main", ":main", "+main:alias"):
        assert "history-rewrite" in refusal(guarded, "origin", refspec)


def test_pre_push_refuses_what_the_host_would_and_takes_an_amended_entry(guarded):
    guarded.gitaudit("install-hooks")
    guarded.commit({"log.md": LOG + entry(2, "typo")})
    guarded.write({"log.md": LOG + entry(2)})
    assert (
        "--amend --no-verify"
        in guarded.run("git", "commit", "-a", "--amend", "--no-edit", code=1).stderr
    )
    guarded.git("commit", "-a", "--amend", "--no-edit", "--no-verify")
    guarded.git("push")
    guarded.git("revert", "--no-edit", "HEAD")
    said = refusal(guarded)
    assert "log-append-only" in said and "remote:" not in said


def test_warn_mode_tells_and_accepts(guarded, host):
    host.gitaudit("install-hooks", "--warn")
    guarded.commit({"log.md": ""})
    assert "log-append-only" in guarded.run("git", "push").stderr
    assert host.head == guarded.head


def test_an_empty_host_says_what_its_baseline_is(clone, host):
    host.gitaudit("install-hooks")
    clone.commit({"log.md": "one\n"})
    clone.commit({"log.md": "two\n"})
    adopt(clone)
    assert (
        "baseline, and the 2 commits before it"
        in clone.run("git", "push", host.path, "main").stderr
    )


def test_a_waiver_is_the_way_past_the_host(guarded, host):
    team = adopt(guarded)
    guarded.commit({"log.md": "# Log\n"})
    waive = ("waive", "HEAD", "log-append-only", "--reason", "A leaked token")
    assert "only a maintainer" in guarded.gitaudit(*waive, code=64, env=team.developer.env).stderr
    wrong = guarded.gitaudit("waive", "HEAD", "signature", "--reason", "x", code=64).stderr
    assert "It breaks log-append-only" in wrong
    guarded.gitaudit(*waive)
    assert "A leaked token" in guarded.run("git", "push").stderr
    assert host.json("verify")["waivers"][0]["reason"] == "A leaked token"


def test_one_waiver_clears_a_revoked_keys_commits(clone):
    team = adopt(clone)
    start = clone.head
    by_revoked_key = [clone.commit(env=team.developer.env) for _ in range(3)]
    clone.commit(dict.fromkeys(team.developer.file("developer")) | team.developer.file("revoked"))
    clone.gitaudit("waive", f"{start}..", "signature", "--reason", "Reviewed")
    assert [waiver["commit"] for waiver in clone.json("verify")["waivers"]] == by_revoked_key


def test_a_maintainer_whom_nobody_enrolled_cannot_waive(clone):
    adopt(clone)
    new = ssh_key("new")
    clone.commit(new.file("maintainer"), env=new.env)
    waive = ("waive", "HEAD", "policy-change", "--reason", "Mine now")
    assert "only a maintainer" in clone.gitaudit(*waive, code=64, env=new.env).stderr


@pytest.mark.parametrize("oversized", ["log", "message"])
def test_a_push_past_the_limits_is_refused(guarded, oversized):
    if oversized == "log":
        guarded.commit({"log.md": LOG + "x" * 33_000_000})
    else:
        guarded.git("commit", "-q", "--allow-empty", "-F-", input="Subject\n\n" + "x" * 4_100_000)
    assert "the limit is" in guarded.run("git", "push", code=1).stderr


def test_an_internal_error_refuses(guarded):
    done = guarded.run(
        "gitaudit-hook",
        "pre-receive",
        input="nonsense\n",
        code=70,
        env={"TMPDIR": str(guarded.path)},
    )
    assert "Traceback" not in done.stderr


class TestBranches:
    def test_another_branch_may_be_rewritten_if_it_keeps_its_entries(self, clone):
        main = clone.commit({"log.md": LOG})
        old = clone.commit({"log.md": LOG + entry(2)})
        branches = {"main": main, "side": old}
        kept = clone.commit({"a": "1"}, "Amended", "--amend")
        assert pushed(clone, branches, {"side": kept}) == set()
        dropped = clone.commit({"log.md": LOG}, "Amended", "--amend")
        assert pushed(clone, branches, {"side": dropped}) == {(dropped, "history-rewrite")}
        assert pushed(clone, branches, {"side": None}) == set()

    def test_the_policy_protects_more_branches(self, clone):
        tip = clone.commit({".gitaudit/config.toml": '[push]\nprotect = ["release/*"]'})
        branches = {"main": tip, "release/1": tip}
        assert pushed(clone, branches, {"release/1": None}) == {(tip, "history-rewrite")}

    def test_a_new_branch_does_not_reopen_old_history(self, clone):
        clone.commit({"log.md": LOG})
        tip = clone.commit({"log.md": "rewritten before the hooks came\n"})
        assert pushed(clone, tip, {"new": clone.commit()}) == set()

    @pytest.mark.parametrize(
        ("head", "branch"), [("trunk", "trunk"), ("master", "main"), ("master", "dev")]
    )
    def test_the_default_branch_has_any_name_and_need_not_exist(self, clone, head, branch):
        adopt(clone)
        tip, unsigned = clone.head, clone.commit(env=UNSIGNED)
        for before in ({}, {branch: tip}):
            assert pushed(clone, before, {branch: unsigned}, head=head) == {(unsigned, "signature")}

    def test_a_runs_branch_may_reach_an_empty_host_first(self, clone):
        adopt(clone)
        main, run = clone.head, clone.commit()
        assert pushed(clone, {}, {"gitaudit/run": run}) == set()
        assert pushed(clone, {"gitaudit/run": run}, {"main": main}) == set()
        assert pushed(clone, {"main": run}, {"master": main}, head="master") == {
            (main, "history-rewrite")
        }

    def test_while_head_names_nothing_no_push_may_unseat_the_stand_in(self, clone):
        tip = clone.commit({"log.md": LOG})
        root = clone.git("commit-tree", "HEAD^{tree}", "-m", "New root")
        for old, new, commit in (("main", "master", root), ("develop", "bugfix", tip)):
            found = pushed(clone, {old: tip}, {new: commit}, head="master")
            assert found == {(commit, "history-rewrite")}

    def test_pre_push_asks_a_remote_for_its_unusual_default(self, clone, host):
        host.git("symbolic-ref", "HEAD", "refs/heads/develop")
        clone.commit({"log.md": LOG})
        clone.gitaudit("install-hooks")
        clone.git("remote", "add", "origin", host.path)
        for branch in ("develop", "bugfix"):
            clone.git("push", "origin", f"main:{branch}")
        assert "history-rewrite" in refusal(clone, "origin", ":develop")

    def test_a_branch_cannot_take_over_as_default_with_its_own_keys(self, clone):
        adopt(clone)
        stranger = clone.git("commit-tree", "HEAD^{tree}", "-m", "New root")
        found = pushed(clone, {"main": clone.head}, {"master": stranger}, head="master")
        assert found == {(stranger, "history-rewrite")}


class TestPreCommit:
    @pytest.fixture
    def hooked(self, clone):
        clone.commit({"log.md": LOG, "a": "1"})
        clone.gitaudit("install-hooks")
        return clone

    @pytest.mark.parametrize("how", [["-a"], ["log.md"]])
    def test_it_reads_the_index_that_git_names(self, hooked, how):
        hooked.git("update-index", "--index-version", "4")
        hooked.write({"log.md": "doctored\n"})
        assert "log-append-only" in hooked.run("git", "commit", "-m", "x", *how, code=1).stderr

    def test_a_linked_work_tree(self, hooked, tmp_path):
        hooked.git("worktree", "add", tmp_path / "linked")
        linked = Clone(tmp_path / "linked")
        linked.write({"log.md": "doctored\n"})
        assert "log-append-only" in linked.run("git", "commit", "-am", "x", code=1).stderr

    def test_a_merge_that_drops_entries(self, hooked):
        hooked.git("checkout", "-qb", "side")
        hooked.commit({"log.md": LOG + entry(2)})
        hooked.git("checkout", "-q", "main")
        said = hooked.run(
            "git", "merge", "--no-ff", "--no-edit", "-s", "ours", "side", code=1
        ).stderr
        assert "log-append-only" in said

    def test_the_work_trees_policy_counts_until_head_has_one(self, hooked):
        hooked.write(
            {".gitaudit/config.toml": '[log]\ngrows = "anywhere"', "log.md": "Top\n" + LOG}
        )
        hooked.git("commit", "-am", "Insert")
        assert hooked.git("status", "--porcelain") == "?? .gitaudit/"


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


def test_a_push_from_a_shallow_clone_cannot_be_judged_past_its_end(clone, tmp_path):
    clone.commit()
    clone.commit()
    shallow = clone.clone_to(tmp_path / "shallow", "--depth", "1")
    with pytest.raises(GitauditError, match="shallow"):
        pushed(shallow, None)


def test_an_oversized_log_is_one_commit_s_violation_and_ends_no_report(guarded):
    huge = guarded.commit({"log.md": LOG + "x" * 33_000_000})
    [violation] = guarded.json("verify", code=1)["violations"]
    assert (violation["commit"], violation["rule"]) == (huge, "log-append-only")
    assert huge in [item["commit"] for item in guarded.json("report", "--all")["attention"]]
