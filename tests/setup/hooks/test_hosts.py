"""Bare repositories, and the hosts' layouts. tests/hosts/ pushes to the real programs."""

import pytest

from gitaudit.setup.hooks.hosts import detect_host
from gitaudit.setup.hooks.install import install_hooks, uninstall_hooks
from tests.support.hooked import (
    DOCTORED,
    LOG,
    assert_refuses_a_doctored_log,
    snapshot,
    write_script,
)
from tests.support.keys import adopt
from tests.support.repos import Clone, run

STRANGER = "SHA256:" + "A" * 43


@pytest.fixture
def clone(clone):
    clone.commit({"log.md": LOG})
    return clone


@pytest.mark.parametrize("shared", [False, True])
def test_a_plain_host_runs_both_hooks_each_with_its_input(clone, host, home, shared):
    clone.git("push", host.path, "main")
    write_script((home if shared else host.path) / "hooks/pre-receive", "cat > ~/input")
    if shared:
        host.git("config", "--global", "core.hooksPath", home / "hooks")
    before = snapshot(host.path)
    install_hooks(host.open())
    assert install_hooks(host.open()) == []
    assert_refuses_a_doctored_log(clone, host.path)
    old, _, ref = (home / "input").read_text().split(" ")
    assert (old, ref) == (clone.head, "refs/heads/main\n")
    uninstall_hooks(host.open())
    assert snapshot(host.path) == before


def test_warn_accepts_until_it_is_switched_off(clone, host):
    clone.git("push", host.path, "main")
    install_hooks(host.open(), warn=True)
    clone.commit({"log.md": DOCTORED})
    assert "log-append-only" in clone.run("git", "push", host.path, "main").output
    assert install_hooks(host.open()) == ["Set the hook to refuse"]
    clone.commit({"log.md": LOG})
    assert "log-append-only" in clone.run("git", "push", host.path, "main", code=1).output


def test_a_pinned_root_key_outlasts_a_reinstall(clone, host):
    team = adopt(clone)
    install_hooks(host.open(), root_keys=[STRANGER])
    install_hooks(host.open())
    assert "policy-change" in clone.run("git", "push", host.path, "main", code=1).output
    install_hooks(host.open(), root_keys=[team.maintainer.fingerprint])
    clone.git("push", host.path, "main")


def test_options_follow_a_change_of_host(clone, host):
    install_hooks(host.open(), warn=True, root_keys=[STRANGER])
    assert "Set the hook to refuse" in install_hooks(host.open(), host="gitlab")
    assert STRANGER in host.gitaudit("doctor").stdout
    adopt(clone)
    assert "policy-change" in clone.run("git", "push", host.path, "main", code=1).output


@pytest.mark.parametrize("text", ["--root-key {}\n", "--root-key\n{}", "--root-key\r\n{}\r\n"])
def test_a_pin_that_was_written_by_hand_holds_as_doctor_says(clone, host, text):
    install_hooks(host.open())
    host.write({"gitaudit-options": text.format(STRANGER)})
    assert STRANGER in host.gitaudit("doctor").stdout
    adopt(clone)
    assert "policy-change" in clone.run("git", "push", host.path, "main", code=1).output


@pytest.mark.parametrize(
    ("path", "files", "expected"),
    [
        ("a.git", {"a.git/hooks/pre-receive.d/gitea": ""}, "gitea"),
        ("forgejo-repositories/ann/a.git", {}, "gitea"),
        ("git/repositories/ann/a.git", {"gitea/home/.gitconfig": "hooksPath = x"}, "gitea"),
        ("@hashed/ab/cd/abcd.git", {}, "gitlab"),
        ("git/repositories/ann/a.git", {}, "plain"),
    ],
)
def test_the_host_is_told_from_its_layout(tmp_path, path, files, expected):
    host = Clone.init(tmp_path / path, "--bare")
    Clone(tmp_path).write(files)
    assert detect_host(host.open()) == expected
    before = snapshot(host.path)
    install_hooks(host.open(), warn=True)
    assert (host.path / "hooks/pre-receive").exists() == (expected == "plain")
    uninstall_hooks(host.open())
    assert snapshot(host.path) == before


def test_gitlab_gets_its_prefix_on_every_line(clone, host):
    clone.git("push", host.path, "main")
    install_hooks(host.open(), host="gitlab")
    write_script(host.path / "hooks/pre-receive", "exec custom_hooks/pre-receive.d/gitaudit")
    said = assert_refuses_a_doctored_log(clone, host.path).stderr.splitlines()
    remote = [line for line in said if line.startswith("remote: ") and line[8:].strip()]
    assert remote
    assert all(line.startswith("remote: GL-HOOK-ERR:") for line in remote)


def test_many_repositories_in_one_call_past_a_wrong_path(tmp_path):
    hosts = [Clone.init(tmp_path / name, "--bare") for name in ("a.git", "b.git")]
    done = run("gitaudit", "install-hooks", "a.git", "typo.git", "b.git", cwd=tmp_path, code=64)
    assert "typo.git is not a folder" in done.stderr
    assert done.stdout.count("sets the baseline") == 2
    assert all((host.path / "hooks/pre-receive").exists() for host in hosts)
    run("gitaudit", "uninstall-hooks", "a.git", "b.git", cwd=tmp_path)
    assert not any((host.path / "hooks/pre-receive").exists() for host in hosts)


def test_a_template_covers_new_repositories(clone, tmp_path):
    hook = write_script(tmp_path / "template/hooks/pre-receive", "")
    hook.write_text(run("gitaudit", "install-hooks", "--print").stdout)
    host = Clone.init(tmp_path / "new.git", "--bare", f"--template={tmp_path}/template")
    clone.git("push", host.path, "main")
    assert_refuses_a_doctored_log(clone, host.path)


def test_a_strict_umask_hides_no_hook_from_other_pushers(host):
    host.path.chmod(0o775)
    host.run("sh", "-c", "umask 077; gitaudit install-hooks --warn")
    for path in ("hooks", "hooks/pre-receive", "gitaudit-options"):
        assert (host.path / path).stat().st_mode & 0o044 == 0o044
