import os

import pytest

from gitaudit.gate.policy import policy_at
from gitaudit.setup.init import set_up
from gitaudit.setup.keys.changes import revoke_key
from gitaudit.setup.people import find_others
from gitaudit.signing import key_store
from gitaudit.signing.signer import agent_signing, try_signing
from gitaudit.util.errors import GitauditError
from tests.support.keys import UNSIGNED, gpg, openpgp_key

BOB = "Bob <bob@example.com>"
DEPENDABOT = "dependabot[bot] <49699333+dependabot[bot]@users.noreply.github.com>"


def commit_by(clone, *authors):
    for author in authors:
        clone.commit(None, "Change", f"--author={author}", env=UNSIGNED)


def policy(clone):
    return policy_at(clone.open(), "HEAD")


def test_bots_agents_and_the_users_other_addresses_are_not_other_people(clone):
    clone.write({".mailmap": "Test User <user@example.com> <old@school.example>\n"})
    commit_by(
        clone,
        "tess <old@school.example>",
        "Someone Else <USER@example.com>",
        "test user <work@corp.example>",
        "tu <work@corp.example>",
        "T <1+test-user@users.noreply.github.com>",
        "Claude <noreply@anthropic.com>",
        "Renovate Bot <bot@renovateapp.com>",
        DEPENDABOT,
    )
    assert find_others(clone.open()) == ([], ["dependabot[bot]", "Renovate Bot"])
    clone.git("switch", "-c", "side")
    commit_by(clone, BOB, "Jo Talbot <talbot@example.com>")
    clone.git("switch", "main")
    assert find_others(clone.open()).people == ["Jo Talbot", "Bob"]


@pytest.mark.parametrize(
    ("author", "flags", "is_strict", "said"),
    [
        (BOB, (), False, "other people: Bob"),
        (DEPENDABOT, (), True, "That goes for dependabot[bot] too"),
        (BOB, ("--require-keys",), True, "Every commit needs an enrolled key"),
        (DEPENDABOT, ("--no-require-keys",), False, "passes for a person"),
    ],
)
def test_init_chooses_and_says_so(clone, author, flags, is_strict, said):
    commit_by(clone, author)
    assert said in clone.gitaudit("init", "--ssh", *flags).stdout
    assert policy(clone).config.allow_unsigned != is_strict


@pytest.mark.parametrize(
    ("config", "is_strict"), [("format = 1\n", False), ('[Push]\r\nUnsigned = "refuse"\r\n', True)]
)
def test_a_config_that_has_chosen_keeps_its_meaning(clone, config, is_strict):
    clone.write({".gitaudit/config.toml": config})
    commit_by(clone, BOB)
    set_up(clone.open(), ssh=True)
    assert policy(clone).config.allow_unsigned != is_strict


def test_a_maintainer_can_choose_again(clone):
    set_up(clone.open(), ssh=True)
    commit_by(clone, BOB)
    assert not set_up(clone.open()).commit
    for require_keys in (False, True):
        assert set_up(clone.open(), require_keys=require_keys).commit == clone.head
        assert policy(clone).config.allow_unsigned != require_keys


def test_each_installed_agent_has_a_key_that_is_revoked_alone(clone, tmp_path, monkeypatch):
    for program in ("claude", "codex"):
        (tmp_path / program).touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    set_up(clone.open(), ssh=True)

    def signer(agent):
        repo, keyring = clone.open(), policy(clone).keyring
        return keyring.check(try_signing(repo, agent_signing(repo, keyring, agent)), 0).key.name

    names = [key_store.agent_key_name(agent) for agent in ("claude", "codex", "agent")]
    assert [signer(agent) for agent in ("claude", "codex", "command")] == names
    revoke_key(clone.open(), names[0])
    assert signer("codex") == names[1]
    with pytest.raises(GitauditError, match="no key for claude"):
        signer("claude")
    assert [key.name for key in set_up(clone.open()).agents if key.made] == [f"{names[0]}-2"]


def test_an_agents_key_has_the_committers_address_and_is_not_taken_for_theirs(clone):
    own = openpgp_key("user")
    key_store.make_agent_key("agent", "openpgp", email="elsewhere@example.com")
    agent = set_up(clone.open()).agents[-1]
    [user_id] = agent.public.keys[0].user_ids
    assert user_id.endswith("(gitaudit agent) <user@example.com>")
    both = gpg("--export", "--armor", "user@example.com", own.fingerprint).stdout
    clone.gitaudit("key", "add", "maintainer", "laptop", "-", input=both)
    roles = {key.fingerprint: key.role for key in policy(clone).keyring.keys}
    assert (roles[own.fingerprint], roles[agent.public.fingerprints[0]]) == ("maintainer", "agent")
