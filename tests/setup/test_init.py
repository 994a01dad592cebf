import os
import pty
import shutil
import subprocess
import tomllib

import pytest

from gitaudit.gate.policy import policy_at
from gitaudit.setup.init import Joined, set_up
from gitaudit.setup.keys.git_config import restore_signing_settings
from gitaudit.signing import key_store
from gitaudit.signing.signer import agent_signing, try_signing
from gitaudit.util.errors import GitauditError
from tests.support.keys import UNSIGNED, openpgp_key, ssh_key
from tests.support.repos import Clone, run


def init(clone, **options):
    return set_up(clone.open(), **{"ssh": True, **options})


def keys(clone):
    return {key.role: key for key in policy_at(clone.open(), "HEAD").keyring.keys}


def committed(clone):
    return clone.git("show", "--name-only", "--format=").splitlines()


@pytest.mark.parametrize(("flags", "kind"), [((), "openpgp"), (("--ssh",), "ssh")])
def test_one_command_guards_an_empty_repository(clone, home, flags, kind):
    said = clone.gitaudit("init", *flags).stdout
    assert "Teammates now need keys" in said and "gitaudit run" in said
    assert keys(clone)["agent"].kind == kind
    assert not list(home.rglob("S.gpg-agent"))
    assert clone.git("status", "--porcelain") == ""
    clone.git("commit", "--allow-empty", "-m", "A plain commit")
    assert clone.git("log", "--format=%G?").split() == ["G", "G"]
    repo = clone.open()
    by_agent = try_signing(repo, agent_signing(repo, policy_at(repo, "HEAD").keyring, "claude"))
    assert "Good" in clone.git("log", "-1", "--show-signature", by_agent.id)
    assert clone.json("verify")["violations"] == []
    assert [task["state"] for task in clone.json("tasks")["tasks"]] == ["open"]
    clone.write({"log.md": "Doctored\n"})
    assert "log-append-only" in clone.run("git", "commit", "-am", "Edit", code=1).output


def test_a_second_run_changes_nothing(clone):
    init(clone)
    before = clone.head, clone.read(".git/config"), key_store.agent_keys(), key_store.user_keys()
    again = init(clone)
    assert all(agent.listed for agent in again.agents) and again.user.role == "maintainer"
    assert (
        clone.head,
        clone.read(".git/config"),
        key_store.agent_keys(),
        key_store.user_keys(),
    ) == before


def test_the_users_work_stays_out_of_the_commit(clone):
    clone.commit({"AGENTS.md": "# Rules\r\nBe kind", "a": "1"})
    clone.write({"a": "2", "staged": "3", "loose": "4"})
    clone.git("add", "staged")
    (clone.path / "AGENTS.md").write_bytes(b"# Rules\r\nBe brief")
    init(clone)
    assert clone.run("git", "status", "--porcelain").stdout.splitlines() == [
        " M AGENTS.md",
        " M a",
        "A  staged",
        "?? loose",
    ]
    directive = b"\r\n\r\n## The work log (gitaudit)\r\n"
    assert clone.open().objects.blob("HEAD:AGENTS.md").startswith(b"# Rules\r\nBe kind" + directive)
    assert (clone.path / "AGENTS.md").read_bytes().startswith(b"# Rules\r\nBe brief" + directive)


def test_agents_md_keeps_what_was_staged_apart_from_what_was_edited(clone):
    clone.commit({"AGENTS.md": "Committed\n"})
    clone.write({"AGENTS.md": "Staged\n"})
    clone.git("add", "AGENTS.md")
    clone.write({"AGENTS.md": "Edited\n"})
    init(clone)
    directive = clone.git("show", "HEAD:AGENTS.md").removeprefix("Committed")
    assert directive.startswith("\n\n## The work log")
    assert clone.git("show", ":AGENTS.md") == f"Staged{directive}"
    assert clone.read("AGENTS.md") == f"Edited{directive}\n"


def test_a_draft_of_agents_md_is_not_committed(clone):
    clone.write({"AGENTS.md": "A private draft\n"})
    init(clone)
    assert clone.git("show", "HEAD:AGENTS.md").startswith("## The work log")
    assert clone.read("AGENTS.md").startswith("A private draft\n\n## The work log")


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_converted_line_endings_leave_the_tree_clean(clone, ending):
    clone.git("config", "core.autocrlf", "true")
    clone.commit({"AGENTS.md": b"Be kind" + ending})
    init(clone)
    assert b"\r" not in clone.open().objects.blob("HEAD:AGENTS.md")
    assert clone.git("diff-index", "HEAD") == ""


def test_a_sparse_checkout_loses_no_file_that_it_leaves_out(clone):
    hidden = {".gitaudit/prompt.md": "Mine", ".agent/logs/LOG.md": "## 2026-01-02\n"}
    clone.commit({**hidden, ".gitaudit/loop.toml": 'agent = "codex"', "src/a": "1"})
    clone.git("sparse-checkout", "set", "src")
    starter = init(clone).starter
    assert (starter.config.log.path, starter.settings.agent) == (".agent/logs/LOG.md", "codex")
    assert not set(hidden) & set(committed(clone))


@pytest.mark.parametrize(
    ("log", "why"),
    [
        (None, "link to .*NOTES.md"),
        ("docs", "a folder"),
        ("private.md", "ignores it"),
        ("AGENTS.md", "another use"),
        ("tasks.md", "another use"),
        (".gitaudit/loop.toml", "another use"),
    ],
)
def test_what_cannot_be_the_log(clone, log, why):
    (clone.path / "log.md").symlink_to("NOTES.md")
    before = clone.commit(
        {"NOTES.md": "", "docs/a": "", "private.md": "", ".gitignore": "private.md"}
    )
    with pytest.raises(GitauditError, match=why):
        init(clone, log=log)
    assert clone.head == before and clone.git("status", "--porcelain") == ""


def test_a_conflict_is_not_resolved_behind_the_users_back(clone):
    clone.commit({"AGENTS.md": "Base"})
    clone.write({"AGENTS.md": "Stashed"})
    clone.git("stash")
    clone.commit({"AGENTS.md": "Committed"})
    clone.git("stash", "pop", code=1)
    with pytest.raises(GitauditError, match="has a conflict"):
        init(clone)
    assert clone.git("status", "--porcelain") == "UU AGENTS.md"


def test_another_log_is_not_silently_ignored_once_adopted(clone):
    init(clone)
    assert init(clone, log="log.md").agents[0].listed
    with pytest.raises(GitauditError, match="names another log"):
        init(clone, log="other.md")


def test_a_moved_clone_keeps_the_users_signers(clone, home):
    (home / "signers").write_text("friend ssh-ed25519 AAAA\n")
    clone.git("config", "gpg.ssh.allowedSignersFile", home / "signers")
    init(clone)
    moved = Clone(clone.path.rename(clone.path.with_name("moved")))
    init(moved)
    assert moved.read(".git/gitaudit/allowed-signers").startswith("friend ")
    assert moved.git("log", "--format=%G?") == "G"


def test_a_linked_agents_file_stays_a_link(clone):
    (clone.path / "AGENTS.md").symlink_to("CLAUDE.md")
    clone.commit({"CLAUDE.md": "Be kind\n"})
    assert "**/CLAUDE.md" in init(clone).starter.config.protected
    assert (clone.path / "AGENTS.md").is_symlink() and "work log" in clone.read("CLAUDE.md")


def test_a_task_list_and_settings_that_are_there_are_kept(clone):
    config = "# Mine\n[push]\nunsigned = 'allow'\n"
    clone.write({".gitaudit/config.toml": config, "TODO.md": "- [ ] Paint\n", "Cargo.toml": ""})
    init(clone)
    assert clone.read(".gitaudit/config.toml") == config
    loop = tomllib.loads(clone.read(".gitaudit/loop.toml"))
    assert (loop["tasks"], loop["checks"]) == ("TODO.md", ["cargo test"])
    assert not {"tasks.md", "TODO.md"} & set(committed(clone))


@pytest.mark.parametrize("named", ["{private}", "{private}.pub", "key::{public}", "private alone"])
def test_the_users_own_ssh_key_is_enrolled(clone, named):
    key = ssh_key("ada")
    if named == "private alone":
        os.unlink(f"{key.signing_key}.pub")
        named = "{private}"
    if named.startswith("key::"):  # as with a password manager, another program holds the key
        program = clone.path.parent / "sign"
        sign = f'ssh-keygen -Y sign -n git -f {key.signing_key} "$last"'
        program.write_text(f"#!/bin/sh\nfor last; do :; done\nexec {sign}\n")
        program.chmod(0o755)
        clone.git("config", "gpg.ssh.program", program)
    clone.git("config", "gpg.format", "ssh")
    value = named.format(private=key.signing_key, public=key.public.decode().strip())
    clone.git("config", "user.signingKey", value)
    init(clone)
    assert keys(clone)["maintainer"].fingerprint == key.fingerprint
    assert not key_store.user_keys()


@pytest.mark.parametrize("configured", [True, False])
def test_the_users_own_openpgp_key_is_enrolled(clone, configured):
    key = openpgp_key("ada" if configured else "user")
    if configured:
        clone.git("config", "user.signingKey", key.signing_key[-16:] + "!")
    init(clone)
    clone.git("commit", "--allow-empty", "-m", "A plain commit")
    assert keys(clone)["maintainer"].fingerprint == clone.git("log", "-1", "--format=%GP")


def test_with_no_gpg_the_agents_key_is_ssh(clone, monkeypatch, tmp_path):
    for program in ("git", "ssh-keygen", "sh"):
        (tmp_path / program).symlink_to(shutil.which(program))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        init(clone, ssh=False)
    assert keys(clone)["agent"].kind == "ssh"


def test_on_a_terminal_the_new_key_gets_a_passphrase(clone):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        ["gitaudit", "init", "--ssh"], cwd=clone.path, preexec_fn=lambda: os.login_tty(theirs)
    ) as process:
        os.close(theirs)
        screen = b""
        while b"Next:" not in screen:
            screen += (shown := os.read(ours, 4096))
            if b"Enter " in shown:
                os.write(ours, b"correct horse\n")
    os.close(ours)
    assert process.returncode == 0 and b"ssh-add" in screen
    run("ssh-keygen", "-y", "-P", "correct horse", "-f", key_store.user_keys()[0].private)
    run("ssh-keygen", "-y", "-P", "", "-f", key_store.user_keys()[0].private, code=255)


def test_open_branches_can_still_be_merged(clone):
    clone.commit({"a": "1"})
    clone.git("switch", "-c", "feature")
    tip = clone.commit({"b": "2"})
    clone.git("switch", "main")
    clone.git("branch", "merged")
    assert init(clone).starter.config.exempt_tips == (tip,)
    clone.git("merge", "--no-edit", "feature")
    assert clone.json("verify")["violations"] == []
    clone.commit({"c": "3"}, env=UNSIGNED)
    assert clone.json("verify", code=1)["violations"][0]["rule"] == "signature"


def test_in_an_adopted_clone_only_an_agent_key_is_made(clone, home, tmp_path, monkeypatch):
    init(clone)
    server = clone.clone_to(tmp_path / "server")
    with monkeypatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(home / "server"))
        lines = server.gitaudit("init").stdout.splitlines()
        [made] = key_store.agent_keys()
        assert not key_store.user_keys() and server.head == clone.head
    [command] = [line for line in lines if "gitaudit key add" in line]
    clone.run("sh", "-c", command)
    listed = {key.fingerprint: key.role for key in policy_at(clone.open(), "HEAD").keyring.keys}
    assert listed[made.fingerprint] == "agent"


def test_a_second_clone_on_one_machine_needs_no_new_key(clone, tmp_path):
    init(clone)
    other = clone.clone_to(tmp_path / "other")
    assert isinstance(init(other), Joined)
    other.git("commit", "--allow-empty", "-m", "A plain commit")
    assert other.git("log", "--format=%G?").split() == ["G", "G"]


def test_signing_settings_are_restored_and_the_users_signers_kept(clone, home):
    (home / "signers").write_text("bob " + ssh_key("bob").public.decode())
    clone.git("config", "gpg.ssh.allowedSignersFile", "~/signers")
    clone.git("config", "commit.gpgSign", "false")
    signing = lambda: clone.git("config", "--local", "--get-regexp", "sign|gpg")  # noqa: E731
    before = signing()
    init(clone)
    assert clone.read(".git/gitaudit/allowed-signers").startswith("bob ssh-ed25519")
    assert restore_signing_settings(clone.open())
    assert signing() == before


def test_a_failure_to_sign_leaves_the_repository_as_it_was(clone):
    ssh_key("ada").configure(clone)
    clone.git("config", "--unset", "commit.gpgSign")
    clone.git("config", "gpg.ssh.program", "false")
    before = clone.git("config", "--list")
    with pytest.raises(GitauditError, match="cannot sign"):
        init(clone)
    assert os.listdir(clone.path) == [".git"] and clone.git("config", "--list") == before


def test_a_branch_from_before_adoption_is_not_adopted_again(clone):
    old = clone.commit()
    init(clone)
    clone.git("switch", "-c", "old", old)
    assert init(clone).merge_first == "main" and clone.head == old


def test_sha256_and_a_linked_work_tree(tmp_path):
    first = Clone.init(tmp_path / "first", "--object-format=sha256")
    first.commit()
    first.git("worktree", "add", "-b", "adopt", tmp_path / "linked")
    done = init(linked := Clone(tmp_path / "linked"))
    assert (done.branch, done.default_branch) == ("adopt", "main")
    assert linked.git("log", "-1", "--format=%G?") == "G"


def test_a_bare_repository_is_sent_to_install_hooks(host):
    assert "install-hooks" in host.gitaudit("init", code=64).stderr
