import time

import pytest

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.gate.judge import judge_next
from tests.support.gate import broken, entry, merge, pushed, record, verified
from tests.support.keys import UNSIGNED, adopt, exported, git_settings, gpg, openpgp_key, ssh_key
from tests.support.repos import Clone

LOGGED = {"log.md": "# Log\n" + entry(1)}
DAY = 86400


@pytest.fixture
def team(clone):
    return adopt(clone)


def verdict(clone, *arguments, **options):
    """The rules that one more commit breaks, by pre-receive and by verify alike."""
    before = clone.head
    commit = clone.commit(*arguments, **options)
    found = pushed(clone, before)
    assert found == verified(clone, f"{before}..") and {at for at, _ in found} <= {commit}
    return {rule for _, rule in found}


def test_only_keys_in_the_policy_may_sign(clone, team):
    assert verdict(clone, env=team.developer.env) == set()
    assert verdict(clone, env=UNSIGNED) == {"signature"}
    assert verdict(clone, env=ssh_key("stranger").env) == {"signature"}


def test_where_unsigned_commits_are_allowed_they_have_a_developers_rights(clone):
    adopt(clone, config='[push]\nunsigned = "allow"\n')
    assert verdict(clone, {"AGENTS.md": "x"}, env=UNSIGNED) == set()
    assert verdict(clone, {CONFIG_PATH: ""}, env=UNSIGNED) == {"policy-change"}


@pytest.mark.parametrize(
    ("files", "message", "rules"),
    [
        (LOGGED | {"code": "1"}, record(), set()),
        (LOGGED, record(status="failed"), set()),
        (LOGGED, record() + "Gitaudit-Future: 1\n", set()),
        (LOGGED, "No record", {"iteration-record"}),
        (LOGGED, record() + "\n" + record("US-2"), {"iteration-record"}),
        (LOGGED, record(status="splendid"), {"iteration-record"}),
        ({"code": "1"}, record(), {"iteration-record"}),
        ({"log.md": "# Log\nno heading\n"}, record(), {"iteration-record"}),
        (LOGGED | {"code": "1"}, record(status="failed"), {"one-commit-per-task"}),
        (LOGGED | {"AGENTS.md": "x"}, record(), {"protected-path"}),
        (LOGGED | {"agents.MD": "x"}, record(), {"protected-path"}),
        (LOGGED | {".github": "x"}, record(), {"protected-path"}),
        (LOGGED | {".gitaudit/loop.toml": ""}, record(), {"protected-path"}),
        (LOGGED | {CONFIG_PATH: ""}, record(), {"protected-path", "policy-change"}),
    ],
)
def test_what_an_agents_key_may_do(clone, team, files, message, rules):
    assert verdict(clone, files, message, env=team.agent.env) == rules


@pytest.mark.parametrize(
    "files",
    [
        {"log.md": "Count\n## Log\n", "log/2026-03-14-log.md": entry(1)},
        {"log.md": "Count\n## Log\n" + entry(1), "log/2026-03-14-log.md": entry(1)},
        {"log.md": f"Count\n{entry(2)}## Log\n" + entry(1)},
    ],
    ids=["rotated", "copied", "in the header"],
)
def test_only_a_new_entry_in_the_log_proper_counts(clone, files):
    config = '[log]\nheader_ends = "## Log"'
    team = adopt(clone, {"log.md": "Count\n## Log\n" + entry(1)}, config)
    assert verdict(clone, files, record(), env=team.agent.env) == {"iteration-record"}


def test_an_agent_may_not_merge(clone, team):
    side = clone.git("commit-tree", "-S", "HEAD^{tree}", "-p", "HEAD", "-m", "Side")
    clone.git("merge", "--no-ff", "--no-commit", side)
    assert verdict(clone, LOGGED, record(), env=team.agent.env) == {"iteration-record"}


def test_a_task_is_done_once_in_a_run_whoever_signs(clone, team):
    assert verdict(clone, {"a": "1"}, record("US-1")) == set()
    assert verdict(clone, {"a": "2"}, record("US-2", iteration=2)) == set()
    assert verdict(clone, {"a": "3"}, record("US-1", iteration=3)) == {"one-commit-per-task"}
    assert verdict(clone, {"a": "4"}, record("US-2", iteration=1)) == {"one-commit-per-task"}
    assert verdict(clone, {"a": "5"}, record("US-1", run="another")) == set()


def test_a_rebased_copy_on_another_branch_is_not_a_second_commit(clone, team):
    base = clone.head
    first = clone.commit({"a": "1"}, record())
    clone.git("reset", "--hard", base)
    clone.commit({"b": "1"})
    copy = clone.commit({"a": "1"}, record())
    assert pushed(clone, base, {"one": first, "two": copy}) == set()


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


def test_retiring_keeps_the_past_and_revoking_taints_it(clone, team):
    work = clone.commit(env=team.developer.env)
    clone.commit(dict.fromkeys(team.developer.file("developer")))
    assert verified(clone) == set()
    clone.commit(team.developer.file("revoked"))
    assert verified(clone) == {(work, "signature")}
    assert pushed(clone, None) == set()
    assert verdict(clone, env=team.developer.env) == {"signature"}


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
