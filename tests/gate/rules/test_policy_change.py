import pytest

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.gate.policy import policy_at, policy_in_folder
from gitaudit.gate.waivers import Waiver, format_waiver
from gitaudit.util.errors import GitauditError
from tests.support.gate import (
    merge,
    pushed,
    rules_broken_by,
    verdict,
    verified,
)
from tests.support.keys import UNSIGNED, adopt, ssh_key

TITLE, ARCHIVE = "# Log\n", "log/2026-03-14-log.md"


def test_a_commit_never_authorises_itself(clone, team):
    stranger = ssh_key("stranger")
    first = clone.commit(stranger.file("maintainer"), env=stranger.env)
    second = clone.commit(env=stranger.env)
    assert verified(clone) == {
        (first, "signature"),
        (first, "policy-change"),
        (second, "signature"),
    }


@pytest.mark.parametrize(
    "files",
    [
        {f"{KEYS_PATH}/maintainer/maintainer.pub": None},
        {f"{KEYS_PATH}/developer/junk.pub": "not a key"},
        {CONFIG_PATH: "protcted = []"},
    ],
    ids=["last maintainer", "unreadable key", "misspelt config"],
)
def test_even_a_maintainer_cannot_break_the_policy(clone, team, files):
    assert verdict(clone, files) == {"policy-change"}


def test_one_key_cannot_hold_two_roles(clone, team):
    assert verdict(clone, team.agent.file("developer")) == {"policy-change"}


def test_a_policy_that_cannot_be_read_admits_only_its_mending(clone):
    adopt(clone, config="protcted = []")
    before = clone.head
    plain = clone.commit({"a": "1"})
    assert pushed(clone, before) == {(plain, "policy-change")}
    clone.commit({CONFIG_PATH: "protected = []"})
    assert pushed(clone, plain) == set()


class TestPolicy:
    def test_the_keys_cannot_all_go_nor_start_without_a_maintainer(self, clone):
        clone.commit()
        assert rules_broken_by(clone, ssh_key("first").file("developer")) == {"policy-change"}
        adopt(clone)
        clone.git("rm", "-rq", KEYS_PATH)
        assert rules_broken_by(clone) == {"policy-change"}

    def test_an_empty_key_folder_needs_no_maintainer(self, clone):
        clone.commit()
        assert rules_broken_by(clone, {f"{KEYS_PATH}/.gitkeep": ""}) == set()

    def test_a_command_gets_the_default_policy_or_a_sound_one(self, clone):
        assert not policy_at(clone.open(), "HEAD").adopted
        assert not policy_at(clone.open(), None).adopted
        assert not policy_in_folder(clone.path).adopted
        clone.commit({CONFIG_PATH: "protcted = []"})
        with pytest.raises(GitauditError, match="protcted"):
            policy_at(clone.open(), "HEAD")

    def test_a_key_file_that_was_damaged_before_blocks_no_other_change(self, clone):
        adopt(clone, {f"{KEYS_PATH}/developer/junk.pub": "not a key"})
        assert rules_broken_by(clone, ssh_key("new").file("developer")) == set()

    def test_another_letter_case_is_policy_too(self, clone):
        team = adopt(clone)
        assert rules_broken_by(clone, {CONFIG_PATH.upper(): ""}, env=team.developer.env) == {
            "policy-change"
        }

    def test_allowing_unsigned_commits_lets_no_stranger_change_the_policy(self, clone):
        adopt(clone, config='[push]\nunsigned = "allow"\n')
        stranger = ssh_key("stranger")
        grab = stranger.file("maintainer")
        assert rules_broken_by(clone, grab, env=stranger.env) == {"policy-change"}

    def test_a_merge_that_takes_one_of_two_changed_configs_answers_for_it(self, clone):
        team = adopt(clone)
        clone.git("checkout", "-qb", "side")
        clone.commit({CONFIG_PATH: "protected = []"})
        clone.git("checkout", "-q", "main")
        clone.commit({CONFIG_PATH: 'protected = ["x"]'})
        commit = merge(clone, "side", None, "-s", "ours", env=team.developer.env)
        assert verified(clone) == {(commit, "policy-change")}

    def test_with_no_keys_anyone_can_waive(self, clone):
        clone.commit({"log.md": TITLE})
        edit = clone.commit({"log.md": ""})
        assert verified(clone) == {(edit, "log-append-only")}
        clone.commit(None, format_waiver(Waiver(edit, "log-append-only", "Why")), env=UNSIGNED)
        assert verified(clone) == set()
