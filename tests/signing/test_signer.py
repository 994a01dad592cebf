import re
import sys
import time
from pathlib import Path

import psutil
import pytest

from gitaudit.git.write import Signing
from gitaudit.signing import key_store, programs
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import (
    agent_signing,
    enrolled_agent_key,
    private_paths,
    try_signing,
    user_signing,
)
from gitaudit.util.errors import GitauditError
from tests.support.handmade_openpgp import Handmade, key_file
from tests.support.keys import agent_key, openpgp_key, ssh_key
from tests.support.repos import run

BORN, DAY = 1_700_000_000, 86400


def keyring_of(*keys):
    files = (key.file("agent").popitem() for key in keys)
    return Keyring({path.split("/", 2)[2]: data for path, data in files})


def signed_by(clone, keyring, agent):
    repo = clone.open()
    return keyring.check(try_signing(repo, agent_signing(repo, keyring, agent)), time.time())


def gpg_agents(home):
    processes = psutil.process_iter(["name", "cmdline"])
    running = [process.info for process in processes if process.info["name"] == "gpg-agent"]
    return [info for info in running if str(home) in " ".join(info["cmdline"] or ())]


@pytest.mark.parametrize("kind", ["ssh", "openpgp"])
def test_an_agent_signs_from_a_long_path_whatever_the_user_set(clone, home, monkeypatch, kind):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / ("a long name " * 15)))
    for program in ("gpg.program", "gpg.openpgp.program", "gpg.ssh.program"):
        clone.git("config", program, "false")
    key = key_store.make_agent_key("agent", kind)
    keyring = Keyring({f"agent/a{key.public.suffix}": key.public.read_bytes()})
    assert signed_by(clone, keyring, "claude").state == "good"
    assert key.private.stat().st_mode & 0o077 == 0
    assert not gpg_agents(home)


def test_an_agents_own_key_wins_if_it_is_enrolled(clone):
    general, own = agent_key(), agent_key(agent="codex")
    assert signed_by(clone, keyring_of(general, own), "codex").key.name == "codex"
    assert signed_by(clone, keyring_of(general, own), "claude").key.name == "agent"
    assert signed_by(clone, keyring_of(general), "codex").key.name == "agent"
    with pytest.raises(GitauditError, match="no key for claude"):
        signed_by(clone, keyring_of(own), "claude")


def test_with_no_keys_in_the_policy_one_is_made_once(clone):
    for _ in range(2):
        assert signed_by(clone, Keyring({}), "claude").state == "unknown"
    assert len(key_store.agent_keys()) == 1


def test_the_agent_is_the_author_and_the_user_the_committer(clone, home):
    repo, keyring = clone.open(), keyring_of(agent_key())
    commit = try_signing(repo, agent_signing(repo, keyring, "claude"))
    assert (commit.author.name, commit.committer.name) == ("claude (gitaudit)", "Test User")
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    commit = try_signing(repo, agent_signing(repo, keyring, "claude"))
    assert commit.committer.name == "claude (gitaudit)"


def test_a_signer_that_hangs_is_ended(clone, home):
    program = home / "pinentry"
    program.write_text(f"#!/bin/sh\nsleep 600 &\necho $! >{home}/pid\nwait\n")
    program.chmod(0o755)
    with pytest.raises(GitauditError, match="did not finish"):
        try_signing(clone.open(), Signing([f"gpg.program={program}"]), seconds=1)
    pid = int((home / "pid").read_text())
    for process in [psutil.Process(pid)] if psutil.pid_exists(pid) else []:
        assert process.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([process], 5)[1]


def test_a_failure_to_sign_is_an_error_and_never_an_unsigned_commit(clone):
    key = agent_key()
    repo = clone.open()
    signing = agent_signing(repo, keyring_of(key), "claude")
    key_store.agent_keys()[0].private.write_text("damaged")
    with pytest.raises(GitauditError, match="cannot sign"):
        try_signing(repo, signing)


@pytest.mark.parametrize("was_running", [False, True])
def test_only_a_gpg_agent_that_gitaudit_started_is_stopped(clone, home, was_running):
    stop_signing_agents()
    openpgp_key("ada").configure(clone)
    if not was_running:
        run("gpgconf", "--kill", "all")
    repo = clone.open()
    for _ in range(2):
        try_signing(repo, user_signing(repo))
    stop_signing_agents()
    answer = run("gpg-connect-agent", "--no-autostart", "GETINFO pid", "/bye").stdout
    assert answer.startswith("D ") == was_running


def test_a_user_who_never_set_up_signing_has_none(clone):
    assert user_signing(clone.open()) is None


def test_private_paths_cover_the_store_and_the_users_own_key(clone):
    agent_key()
    (key := ssh_key("ada")).configure(clone)
    assert {str(key_store.keys_folder()), key.signing_key} <= set(private_paths(clone.open()))


def test_a_user_who_always_signs_need_name_no_key(clone):
    clone.git("config", "commit.gpgSign", "yes")
    assert user_signing(clone.open()) is not None
    stop_signing_agents()


def test_private_paths_cover_what_the_environment_names_and_only_what_exists(
    clone, home, monkeypatch
):
    for name in ("GNUPGHOME", "SSH_AUTH_SOCK"):
        (home / name).touch()
        monkeypatch.setenv(name, str(home / name))
    for repo in (None, clone.open()):
        in_home = [path for path in private_paths(repo) if path.startswith(str(home.resolve()))]
        assert [Path(path).name for path in in_home] == ["GNUPGHOME", "SSH_AUTH_SOCK"]


def test_a_key_in_force_wins_over_an_agents_own_that_has_expired():
    general, expired = agent_key(), Handmade("primary").certificate(lifetime=1)
    folder = key_store.keys_folder() / "agents/codex.old"
    folder.mkdir()
    (folder / "key").touch()
    (folder / "key.asc").write_bytes(public := key_file(expired))
    keyring = Keyring({"agent/codex.asc": public, "agent/general.pub": general.public})
    assert enrolled_agent_key(keyring, "codex")[1].name == "general"


def test_the_stand_in_for_gpg_fails_in_one_line(home):
    (home / "key").write_text("damaged")
    stand_in = (sys.executable, "-m", "gitaudit.signing.sign_program", home / "key")
    [said] = run(*stand_in, code=1, env={"RUST_BACKTRACE": "1"}).output.splitlines()
    assert re.search(r"key cannot sign: \w", said)


class TestSigners:
    def test_an_agent_never_signs_with_a_key_of_another_role(self):
        key = agent_key()
        assert enrolled_agent_key(Keyring({"agent/a.pub": key.public}), "claude")
        assert enrolled_agent_key(Keyring({"maintainer/a.pub": key.public}), "claude") is None

    def test_an_agents_expired_key_is_named(self, clone, monkeypatch):
        local = key_store.make_agent_key("claude", "openpgp", "1d")
        keyring, later = Keyring({"agent/a.asc": local.public.read_bytes()}), time.time() + 2 * DAY
        assert agent_signing(clone.open(), keyring, "claude")
        monkeypatch.setattr(time, "time", lambda: later)
        with pytest.raises(GitauditError, match="has expired"):
            agent_signing(clone.open(), keyring, "claude")

    def test_naming_a_key_is_enough_to_sign_and_hides_it(self, clone, home, monkeypatch):
        key, socket = home / "elsewhere", home / "run" / "gnupg"
        key.touch()
        socket.mkdir(parents=True)
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(socket.parent))
        clone.git("config", "gpg.format", "ssh")
        clone.git("config", "user.signingKey", f"{key}.pub")
        assert user_signing(clone.open()) is not None
        assert {str(key.resolve()), str(socket.resolve())} <= set(private_paths(clone.open()))


def test_signing_with_ssh_needs_no_gnupg(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "_agent_was_running", noted := [])
    programs.note_user_agent()
    programs.stop_signing_agents()
    assert noted == []
