"""Which branch is the default one, and what a push is told about it."""

import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.push import Push, judge_push, outgoing_push
from gitaudit.util.errors import GitauditError
from tests.support.gate import entry, pushed
from tests.support.keys import UNSIGNED, adopt

REWRITE = "history-rewrite"


def notes(clone, head, branches, updates):
    return judge_push(clone.open(), Push(head, branches, updates)).notes


def test_it_is_protected_under_any_name(clone):
    old, tip = clone.commit(), clone.commit()
    assert pushed(clone, {"live": tip}, {"live": old}, head="live") == {(old, REWRITE)}
    assert pushed(clone, {"live": tip}, {"live": None}, head="live") == {(tip, REWRITE)}


def test_the_branch_that_head_names_may_go_on_from_its_stand_in(clone):
    old, new = clone.commit(), clone.commit()
    assert pushed(clone, {"main": old}, {"master": new}, head="master") == set()


def test_it_may_not_start_afresh_or_from_before_a_change_of_policy(clone):
    fork, run = clone.commit(), clone.commit({CONFIG_PATH: ""})
    root = clone.git("commit-tree", "HEAD^{tree}", "-m", "Root")
    for tip in (fork, root):
        assert pushed(clone, {"gitaudit/run": run}, {"main": tip}) == {(tip, REWRITE)}


def test_deleting_the_stand_in_hands_nothing_over(clone):
    tip = clone.commit()
    found = pushed(clone, {"main": tip, "side": tip}, {"main": None}, head="trunk")
    assert found == {(tip, REWRITE)}


def test_a_stand_in_is_named_when_it_is_pushed(clone):
    tip = clone.commit()
    [note] = notes(clone, "master", {}, {"main": tip})
    assert "main counts as the default" in note
    assert notes(clone, "main", {}, {"main": tip}) == []
    assert notes(clone, "master", {"main": tip}, {"side": tip}) == []


def test_an_adoption_with_no_past_leaves_nothing_unjudged(clone):
    adopt(clone)
    [note] = notes(clone, "main", {}, {"main": clone.head})
    assert note.endswith("as the baseline")


def test_a_branch_that_the_push_deletes_is_no_default(clone):
    adopt(clone)
    unsigned = clone.commit(env=UNSIGNED)
    assert pushed(clone, {}, {"main": None, "dev": unsigned}) == {(unsigned, "signature")}


def test_a_dropped_entry_is_shown_without_its_secret(clone):
    empty, leak = clone.commit(), clone.commit({"log.md": entry(1, "ghp_" + "a1" * 18)})
    push = Push("main", {"main": empty, "side": leak}, {"side": empty})
    [found] = judge_push(clone.open(), push).violations
    assert "[masked]" in found.lines[0]


def test_a_pull_merge_cannot_hide_behind_a_root_with_its_own_policy(clone):
    old = clone.commit()
    clone.git("checkout", "-q", "--orphan", "other")
    root = clone.commit({CONFIG_PATH: ""})
    top = clone.git("commit-tree", "HEAD^{tree}", "-p", root, "-p", old, "-m", "Merge")
    assert pushed(clone, old, {"main": top}) == {(top, "policy-change")}


class TestPrePush:
    def test_commits_that_were_never_fetched_stop_it(self, clone):
        line = ["HEAD", clone.commit(), "refs/heads/main", "f" * 40]
        with pytest.raises(GitauditError, match="fetch first"):
            outgoing_push(clone.open(), "origin", [line])

    @pytest.mark.parametrize(
        ("known", "noted", "head"),
        [("live", False, "live"), ("main", False, None), ("old", True, "old"), (None, False, None)],
    )
    def test_the_remote_is_asked_only_if_nothing_here_tells(self, clone, host, known, noted, head):
        tip = clone.commit()
        clone.git("push", host.path, "main:live")
        host.git("symbolic-ref", "HEAD", "refs/heads/live")
        clone.git("remote", "add", "origin", host.path)
        if known:
            clone.git("update-ref", f"refs/remotes/origin/{known}", tip)
        if noted:
            clone.git("remote", "set-head", "origin", known)
        assert outgoing_push(clone.open(), "origin", []).head == head

    def test_a_remote_whose_head_names_nothing(self, clone, host):
        line = ["HEAD", clone.commit(), "refs/heads/live", clone.head]
        assert outgoing_push(clone.open(), str(host.path), [line]).head is None
