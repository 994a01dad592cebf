import time

import pytest
from click.testing import CliRunner

from gitaudit.cli.key import command
from gitaudit.gate.judge import judge_next
from gitaudit.gate.policy import policy_at
from gitaudit.setup.keys.local_keys import find_or_make_agent_key
from gitaudit.signing import key_store
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.signer import agent_signing, try_signing
from gitaudit.util.errors import GitauditError
from tests.support.keys import adopt, make_team, openpgp_key, ssh_key

DAY = 86400


@pytest.fixture
def key(clone, monkeypatch):
    """Runs `gitaudit key` in process."""

    def invoke(*arguments, folder=clone.path, input=None):
        monkeypatch.chdir(folder)
        done = CliRunner().invoke(command, arguments, input=input, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    return invoke


def keyring(clone):
    return policy_at(clone.open(), "HEAD").keyring


def roles(clone):
    return {key.name: key.role for key in keyring(clone).keys}


def test_a_name_is_found_as_it_was_typed(clone, key):
    adopt(clone)
    [public] = ssh_key("zoe").file("developer").values()
    assert "Enrolled zoë-ünal" in key("add", "developer", "Zoë Ünal", "-", input=public)
    assert "Retired zoë-ünal" in key("retire", "Zoë Ünal")


def test_a_bare_repository_lists_keys_and_changes_none(clone, host, key):
    adopt(clone)
    clone.git("push", host.path, "main")
    assert "maintainer" in key("list", folder=host.path)
    for words in (["make"], ["retire", "developer"]):
        with pytest.raises(GitauditError, match="bare repository"):
            key(*words, folder=host.path)


def test_a_key_saved_in_another_format_is_told_how_to_convert(clone, key):
    adopt(clone)
    [public] = ssh_key("zoe").file("developer").values()
    text = public.decode()
    clone.write({"zoe.pub": text})
    putty = clone.run("ssh-keygen", "-e", "-f", "zoe.pub").stdout
    for saved, hint in ((text.encode("utf-16"), "not UTF-8"), (putty, "ssh-keygen -i")):
        with pytest.raises(GitauditError, match=hint):
            key("add", "developer", "zoe", "-", input=saved)


def test_a_lost_key_has_a_way_out(clone, key):
    adopt(clone)
    clone.git("config", "user.signingKey", "/gone")
    with pytest.raises(GitauditError, match="names /gone") as lost:
        key("make")
    assert "unset that and commit.gpgSign" in lost.value.hint
    for setting in ("user.signingKey", "commit.gpgSign"):
        clone.git("config", "--unset", setting)
    assert "gitaudit key add developer" in key("make")


def test_a_teammate_gets_in_with_one_command(clone, key, tmp_path):
    adopt(clone)
    theirs = clone.clone_to(tmp_path / "theirs")
    theirs.git("config", "user.name", "Zoë O'Neil")
    [line] = [line for line in key("make", folder=theirs.path).splitlines() if "key add" in line]
    clone.run("sh", "-c", line)
    theirs.git("pull", "-q")
    assert judge_next(theirs.open(), theirs.commit({"a": "1"})) == []
    assert "zoë-o-neil is enrolled as developer already" in key("make", folder=theirs.path)
    assert theirs.git("log", "-1", "--format=%G? %GS") == "G developer/zoë-o-neil"


@pytest.mark.parametrize("make", [ssh_key, openpgp_key])
def test_add_from_a_file_or_standard_input_then_promote(clone, key, home, make):
    adopt(clone)
    public = make("ada").public
    (home / "ada").write_bytes(b"\xef\xbb\xbf" + public.replace(b"\n", b"\r\n"))
    key("add", "Developer", "Ada", str(home / "ada"))
    head = clone.head
    assert "already" in key("add", "developer", "ada", "-", input=public) and clone.head == head
    key("add", "maintainer", "ada", "-", input=public)
    assert roles(clone)["ada"] == "maintainer" and not keyring(clone).problems


def test_what_cannot_be_added(clone, key):
    adopt(clone)
    ada = ssh_key("ada")
    with pytest.raises(GitauditError, match="private key"):
        key("add", "developer", "ada", ada.signing_key)
    with pytest.raises(GitauditError, match="holds another key"):
        key("add", "developer", "developer", ada.public.decode())
    with pytest.raises(GitauditError, match="cannot be enrolled"):
        key("add", "developer", "ada", "openpgp:")
    assert len(roles(clone)) == 3


def test_each_agent_can_have_its_own_key(clone, key):
    adopt(clone)
    key("make", "--agent", "codex", "--ssh")
    repo, ring = clone.open(), keyring(clone)
    signers = [
        ring.check(try_signing(repo, agent_signing(repo, ring, agent)), 0).key.name
        for agent in ("codex", "claude")
    ]
    assert signers == [key_store.agent_key_name("codex"), "agent"]
    assert "already" in key("make", "--agent", "Codex")


def test_retiring_keeps_past_commits_good_and_revoking_taints_them(clone, key):
    team = adopt(clone)
    by_developer = clone.commit({"a": "1"}, env=team.developer.env)
    key("retire", "developer")
    assert "developer" not in roles(clone) and clone.json("verify")["violations"] == []
    key("revoke", "developer", "--reason", "Laptop stolen")
    [found] = clone.json("verify", code=1)["violations"]
    assert (found["commit"], found["rule"]) == (by_developer, "signature")
    with pytest.raises(GitauditError, match="was revoked"):
        key("add", "developer", "back", team.developer.public.decode())


def test_a_revoked_key_is_not_offered_to_another_repository(clone, key):
    team = adopt(clone)
    key("revoke", team.agent.fingerprint)
    assert find_or_make_agent_key(Keyring({}), kind="ssh").public.fingerprints != [
        team.agent.fingerprint
    ]


def test_the_last_maintainer_stays_until_a_new_key_is_in(clone, key):
    adopt(clone)
    with pytest.raises(GitauditError, match="only maintainer"):
        key("retire", "maintainer")
    key("make", "--new")
    key("retire", "maintainer/maintainer")
    assert roles(clone)["test-user"] == "maintainer"
    assert clone.json("verify")["violations"] == []


@pytest.mark.parametrize("alone", [True, False])
def test_an_expired_maintainer_renews(clone, key, home, alone):
    born = int(time.time()) - 10 * DAY
    ada = openpgp_key("ada", expires="1d", created=born)
    (home / ".gnupg/gpg.conf").write_text(f"faked-system-time {born + 60}!\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{born + 60} +0000")
        others = {} if alone else ssh_key("bob").file("maintainer")
        adopt(clone, others, team=make_team()._replace(maintainer=ada))
    (home / ".gnupg/gpg.conf").unlink()
    assert "expired" in key("list")
    said = key("renew", "ada", "--expires", "1 year")
    assert ("gitaudit key add maintainer ada" in said) != alone
    assert (keyring(clone).keys[0].expires > time.time() + 300 * DAY) == alone
    assert clone.json("verify")["violations"] == []


def test_a_renewed_agent_key_still_covers_what_it_signed(clone, key):
    adopt(clone)
    key("make", "--agent", "codex", "--expires", "30d")
    repo = clone.open()
    early = try_signing(repo, agent_signing(repo, keyring(clone), "codex"))
    key("renew", key_store.agent_key_name("codex"), "--expires", "never")
    late = try_signing(repo, agent_signing(repo, keyring(clone), "codex"))
    next_year = time.time() + 365 * DAY
    assert [keyring(clone).check(one, next_year).state for one in (early, late)] == ["good"] * 2


def test_list_and_sync(clone, key):
    team = adopt(clone)
    listed = clone.json("key", "list")["keys"]
    assert [(one["role"], one["fingerprint"], one["on_this_machine"]) for one in listed] == [
        (role, signer.fingerprint, role != "developer") for role, signer in team._asdict().items()
    ]
    key("sync")
    assert clone.git("log", "--format=%G?") == "G"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("retire", "develper"), "no key is called"),
        (("renew", "developer"), "never expires"),
        (("make", "--agent", "a", "--expires", "soon"), "not a lifetime"),
        (("make", "--expires", "1y"), "can expire"),
    ],
)
def test_bad_input(clone, key, arguments, cause):
    adopt(clone)
    with pytest.raises(GitauditError, match=cause):
        key(*arguments)
