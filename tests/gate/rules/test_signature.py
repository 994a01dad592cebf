import time

import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.judge import judge_next
from tests.support.gate import (
    broken,
    entry,
    merge,
    pushed,
    record,
    verdict,
    verified,
)
from tests.support.keys import UNSIGNED, adopt, exported, git_settings, gpg, openpgp_key, ssh_key
from tests.support.repos import Clone

LOGGED = {"log.md": "# Log\n" + entry(1)}
DAY = 86400


def test_only_keys_in_the_policy_may_sign(clone, team):
    assert verdict(clone, env=team.developer.env) == set()
    assert verdict(clone, env=UNSIGNED) == {"signature"}
    assert verdict(clone, env=ssh_key("stranger").env) == {"signature"}


def test_where_unsigned_commits_are_allowed_they_have_a_developers_rights(clone):
    adopt(clone, config='[push]\nunsigned = "allow"\n')
    assert verdict(clone, {"AGENTS.md": "x"}, env=UNSIGNED) == set()
    assert verdict(clone, {CONFIG_PATH: ""}, env=UNSIGNED) == {"policy-change"}


def test_where_unsigned_commits_are_allowed_an_unknown_key_is_like_none(clone):
    team = adopt(clone, config='[push]\nunsigned = "allow"\n')
    for stranger in (ssh_key("stranger"), openpgp_key("stranger")):
        assert verdict(clone, env=stranger.env) == set()
    clone.commit(dict.fromkeys(team.developer.file("developer")) | team.developer.file("revoked"))
    assert verdict(clone, env=team.developer.env) == {"signature"}


def test_retiring_keeps_the_past_and_revoking_invalidates_it(clone, team):
    work = clone.commit(env=team.developer.env)
    clone.commit(dict.fromkeys(team.developer.file("developer")))
    assert verified(clone) == set()
    clone.commit(team.developer.file("revoked"))
    assert verified(clone) == {(work, "signature")}
    assert pushed(clone, None) == set()
    assert verdict(clone, env=team.developer.env) == {"signature"}


def test_whoever_signs_with_a_revoked_key_is_told_to_make_a_new_one(clone, team):
    clone.commit(dict.fromkeys(team.developer.file("developer")) | team.developer.file("revoked"))
    [violation] = judge_next(clone.open(), clone.commit(env=team.developer.env))
    assert violation.rule == "signature" and "gitaudit key make --new" in violation.hint


def test_a_merge_signed_by_an_unknown_key_is_refused(clone, team):
    side = clone.git("commit-tree", "-S", "HEAD^{tree}", "-p", "HEAD", "-m", "Side")
    commit = merge(clone, side, env=UNSIGNED)
    assert verified(clone) == {(commit, "signature")}


def test_sha256_repositories(tmp_path):
    clone = Clone.init(tmp_path / "sha256", "--object-format=sha256")
    team = adopt(clone)
    assert verdict(clone, LOGGED, record(), env=team.agent.env) == set()
    assert verdict(clone, {"log.md": ""}, env=UNSIGNED) == {"signature", "log-append-only"}


class TestExpiry:
    @pytest.fixture
    def expired(self, clone, home):
        """The sole maintainer's key, which ran out nine days ago."""
        self.then = int(time.time()) - 10 * DAY
        key = openpgp_key("lead", expires="1d", created=self.then)
        backdating = home / "gpg-then"
        backdating.write_text(f'#!/bin/sh\nexec gpg --faked-system-time {self.then + 9} "$@"\n')
        backdating.chmod(0o755)
        self.backdated = git_settings(key.settings | {"gpg.program": str(backdating)})
        self.backdated["GIT_COMMITTER_DATE"] = f"{self.then + 9} +0000"
        clone.commit(key.file("maintainer"), env=self.backdated)
        return key

    def test_hooks_go_by_the_clock_and_verify_by_the_date(self, clone, expired):
        before, commit = clone.head, clone.commit(env=self.backdated)
        refusal = {(commit, "signature")}
        assert pushed(clone, before) == pushed(clone, before, {"side": commit}) == refusal
        assert broken(judge_next(clone.open(), commit)) == refusal
        assert verified(clone) == set()

    @pytest.mark.parametrize("more", [{}, {CONFIG_PATH: ""}])
    def test_a_sole_maintainer_may_renew_and_do_nothing_else(self, clone, expired, more):
        gpg("--quick-set-expire", expired.signing_key, "1y")
        files = exported(expired).file("maintainer") | more
        assert verdict(clone, files, env=expired.env) == (
            {"signature", "policy-change"} if more else set()
        )


@pytest.mark.parametrize(
    ("message", "signed", "hint"),
    [(record(), False, "ORIG_HEAD"), (record(), True, "enrolled"), ("Work", False, "enrolled")],
    ids=["rebased", "a stranger's", "a person's"],
)
def test_a_record_that_lost_its_signature_is_not_to_be_signed_again(clone, message, signed, hint):
    adopt(clone)
    commit = clone.commit(None, message, env=ssh_key("stranger").env if signed else UNSIGNED)
    [found] = judge_next(clone.open(), commit)
    assert hint in found.hint
