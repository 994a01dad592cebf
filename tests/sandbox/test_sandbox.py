import os
import shlex
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from gitaudit.config.loop_toml import SandboxSettings
from gitaudit.sandbox.wrapper import Sandbox, open_sandbox
from gitaudit.signing.key_store import keys_folder
from gitaudit.util.errors import GitauditError
from tests.support.repos import Clone, run
from tests.support.sandboxed import inside, program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")


def is_refused(done):
    return not done.ok and "Read-only file system" in done.stderr


@pytest.fixture
def outside():
    """A folder that is neither in the work tree, the home nor /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def test_writes_reach_the_work_tree_and_what_builds_need(clone, home):
    sh = inside(clone)
    assert sh("echo a > file && echo b > ~/.cache/file && rm $(mktemp) && echo > /dev/shm/x").ok
    assert (clone.read("file"), sh("cat ~/.cache/file").stdout) == ("a\n", "b\n")


def test_what_is_outside_the_home_is_readable_and_not_writable(clone, outside, tmp_path):
    sh = inside(clone)
    for folder in (outside, tmp_path):
        (folder / "file").write_text("mine")
        assert sh(f"cat {folder}/file").stdout == "mine"
        assert is_refused(sh(f"echo theirs > {folder}/file"))


def test_artifacts_and_the_agents_state_are_writable_only_when_given(clone, home):
    artifacts = clone.path / ".git/gitaudit/runs/r/1/screenshots"
    sh = inside(clone)
    assert sh(f"touch {artifacts}/a.png ~/.agent/state", artifacts, home / ".agent").ok
    assert (artifacts / "a.png").exists() and (home / ".agent/state").exists()
    assert is_refused(sh(f"touch {artifacts}/../raw", artifacts))
    assert not sh("touch ~/.agent/more").ok and is_refused(sh("mkdir ~/.agent"))


def test_an_agent_cannot_edit_its_own_settings(clone, home):
    state = home / ".agent"
    state.mkdir()
    (state / "settings.json").write_text("{}")
    command = "touch ~/.agent/session && echo > ~/.agent/settings.json"
    assert is_refused(inside(clone)(command, state, read_only=[state / "settings.json"]))
    assert (state / "session").exists()


@pytest.mark.parametrize("overlays", [True, False])
def test_what_is_written_to_a_cache_lasts_and_never_reaches_the_users(
    clone, home, monkeypatch, overlays
):
    if not overlays:  # as before bubblewrap 0.11
        refuse = 'case "$*" in *--overlay*) exit 1;; esac'
        program(home / "bin/bwrap", f'{refuse}; exec {shutil.which("bwrap")} "$@"')
        monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    hook, browser = home / ".cache/prek/hook", home / ".cache/ms-playwright/chrome"
    program(hook, "echo mine")
    program(browser, "echo browser")
    sh = inside(clone)
    assert sh(f"{browser} && mkdir -p {hook.parent} && echo echo theirs >> {hook}").ok
    assert inside(clone)(f"sh {hook}").stdout.endswith("theirs\n")
    assert run(hook).stdout == "mine\n"


def test_the_caches_of_a_work_tree_go_when_it_has_gone(clone, home):
    clone.commit({"a": "1"})
    clone.git("worktree", "add", "-q", "../linked")
    assert inside(Clone((clone.path / "../linked").resolve()))("mkdir -m 0 ~/.cache/module").ok
    assert inside(clone)("touch ~/.cache/kept").ok
    clone.git("worktree", "remove", "../linked")
    assert inside(clone)("ls ~/.cache").stdout == "kept\n"
    assert len(list((home / ".local/state/gitaudit/caches").iterdir())) == 1


def test_what_git_obeys_in_the_work_tree_cannot_be_changed_or_replaced(clone):
    clone.commit({"tools/hooks/pre-commit": "", "tools/gitconfig": "", "tools/other": ""})
    clone.git("config", "core.hooksPath", "tools/hooks")
    clone.git("config", "include.path", "../tools/gitconfig")
    for name in ("lib/present", "lib/absent", "lib/broken"):
        clone.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./", name)
    clone.git("submodule", "deinit", "-f", "lib/absent", "lib/broken")
    (clone.path / "lib/broken/.git").mkdir()
    sh = inside(clone)
    assert sh("echo > tools/other && echo > lib/present/file").ok
    for path in ("tools/hooks/new", "tools/gitconfig", "lib/present/.git", "lib/absent/.git"):
        assert is_refused(sh(f"echo > {path}"))
    for path in ("tools", "lib", "lib/present", "lib/present/.git"):
        assert "busy" in sh(f"mv {path} old").stderr


def test_a_remote_or_a_folder_of_programs_in_tmp_is_read_only(clone, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        for name in ("host.git", "bin"):
            os.mkdir(f"{folder}/{name}")
        clone.git("remote", "add", "host", f"{folder}/host.git")
        monkeypatch.setenv("PATH", f"{folder}/bin", prepend=os.pathsep)
        sh = inside(clone)
        assert sh(f"touch {folder}/other").ok
        assert is_refused(sh(f"touch {folder}/host.git/config"))
        assert is_refused(sh(f"touch {folder}/bin/git"))


def test_gitaudits_own_environment_in_the_work_tree_is_read_only(clone, monkeypatch):
    (clone.path / ".venv").mkdir()
    monkeypatch.setattr(sys, "prefix", str(clone.path / ".venv"))
    monkeypatch.syspath_prepend(clone.path / ".venv")
    assert is_refused(inside(clone)("touch .venv/evil.pth"))
    assert str(clone.path / ".venv") in sys.path
    assert inside(clone, writable=(".venv",))("touch .venv/asked.pth").ok


def test_the_work_trees_programs_and_modules_are_found_only_inside(clone, monkeypatch):
    monkeypatch.setenv("PATH", str(clone.path / ".venv/bin"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(clone.path)
    repo = clone.open()
    program(clone.path / ".venv/bin/env", "exit 1")
    sandbox = open_sandbox(repo, SandboxSettings())
    program(clone.path / ".venv/bin/git", "echo theirs")
    assert run(*sandbox.wrap(["git"])).stdout == "theirs\n"
    assert shutil.which("git") != str(clone.path / ".venv/bin/git")
    assert repo.text("version").startswith("git version")
    assert str(clone.path) not in sys.path


def test_a_link_that_an_agent_made_opens_and_reveals_nothing(clone, home):
    program(home / ".ssh/id_ed25519", "SECRET")
    (clone.path / "build").symlink_to(home)
    (home / "setting").symlink_to(home / ".ssh/id_ed25519")
    sh = inside(clone, writable=("build", str(home / ".ssh/id_ed25519")))
    assert is_refused(sh("touch build/file"))
    assert sh("cat ~/setting", read_only=[home / "setting"]).stdout == ""


def test_git_can_be_read_and_not_changed(clone):
    head = clone.commit({"a": "1"})
    sh = inside(clone)
    assert sh("echo 2 > a; git status --short; git rev-parse HEAD").stdout == f" M a\n{head}\n"
    for command in ("git commit -am x", "git config a.b c", "mkdir .git/hooks", "git branch b"):
        assert not sh(command).ok
    assert not sh("mv .git old").ok
    assert clone.head == head


@pytest.mark.parametrize("place", ["../linked", ".git/gitaudit/trees/one"])
def test_a_linked_work_tree_is_writable_but_not_its_link_or_the_checkout(clone, place):
    clone.commit({"a": "1"})
    clone.git("worktree", "add", "-q", "-b", "side", place)
    sh = inside(Clone((clone.path / place).resolve()))
    assert sh("echo 2 > a; git status --short").stdout == " M a\n"
    for command in ("echo > .git", f"echo > {clone.path}/a", "git add a"):
        assert is_refused(sh(command))


def test_keys_are_hidden_even_if_made_later_or_inside_a_writable_folder(clone, home):
    (home / "signing").write_text("SECRET")
    clone.git("config", "user.signingKey", "~/signing.pub")
    sh = inside(clone, writable=(str(home),))
    keys = [home / ".ssh/id_ed25519", home / ".gnupg/key", Path(keys_folder(), "agent")]
    for key in keys:
        key.parent.mkdir(parents=True, exist_ok=True)
        key.write_text("SECRET")
    (home / "plain").write_text("plain")
    assert sh(f"cat ~/plain ~/signing {' '.join(map(str, keys))}").stdout == "plain"


@pytest.mark.parametrize(
    "variable, form, chosen, seen",
    [
        ("SSH_AUTH_SOCK", "{}", False, False),
        ("SSH_AUTH_SOCK", "{}", True, False),
        ("TMUX", "{},1,0", False, False),
        ("DOCKER_HOST", "unix://{}", False, False),
        ("DOCKER_HOST", "unix://{}", True, True),
    ],
)
def test_sockets_are_hidden(clone, home, monkeypatch, variable, form, chosen, seen):
    path = str(home / "socket")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        monkeypatch.setenv(variable, form.format(path))
        assert inside(clone, writable=(path,) * chosen)(f"test -S {path}").ok == seen


def test_a_command_cannot_mount(clone):
    status = inside(clone)("grep CapEff /proc/self/status").stdout
    cap_sys_admin = 1 << 21
    assert not int(status.split()[1], 16) & cap_sys_admin


def test_a_configured_folder_may_be_a_symlink_or_missing(clone, home, outside):
    (home / "link").symlink_to(outside)
    assert inside(clone, writable=(str(home / "link"), "/no/such"))("touch ~/link/file").ok
    assert (outside / "file").exists()


def test_nothing_outlives_the_command(clone):
    before = set(psutil.Process().children(recursive=True))
    command = "setsid env -i flock held sleep 60 & while flock -n held true; do :; done"
    assert inside(clone)(command).ok
    clone.run("flock", "-n", "held", "true")
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.parametrize("launcher", [False, True])
def test_a_stopped_command_can_still_say_what_it_cost(clone, launcher):
    lines = []
    command = "trap 'sleep 0.3; echo cost; exit' INT; echo; while :; do sleep 0.05; done"
    if launcher:  # as npm's are: it dies at the signal, ahead of the real program
        spawn = "import os, sys; os.spawnlp(os.P_WAIT, 'sh', 'sh', '-c', sys.argv[1])"
        command = f"exec {shlex.join([sys.executable, '-c', spawn, command])}"
    inside(clone)(command, on_output=lines.append, should_stop=lambda: lines)
    assert lines[-1] == b"cost\n"


@pytest.mark.real
def test_chromium_can_take_a_screenshot(clone):
    options = "--headless --no-sandbox --disable-background-networking --screenshot=page.png"
    assert inside(clone)(f"chromium {options} about:blank").ok
    assert (clone.path / "page.png").read_bytes().startswith(b"\x89PNG")


def test_doctor_opens_a_shell_inside(clone, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    done = clone.gitaudit("doctor", "--shell", input="pwd; touch .git/x", code=1)
    assert done.stdout == f"{clone.path}\n" and "Read-only" in done.stderr


def test_a_prefix_gets_the_root_and_the_variables(clone):
    sandbox = open_sandbox(clone.open(), SandboxSettings(prefix=("env", "-i", "AT={root}")))
    assert sandbox.confines
    assert run(*sandbox.wrap(["env"], env={"N": "7"})).stdout == f"AT={clone.path}\nN=7\n"


def test_a_missing_prefix_is_an_error_and_never_no_sandbox(clone):
    with pytest.raises(GitauditError, match="no-such-sbx, which is not on PATH"):
        open_sandbox(clone.open(), SandboxSettings(prefix=("no-such-sbx", "exec")))


def test_a_missing_or_broken_bubblewrap_is_no_sandbox_and_says_why(clone, tmp_path, monkeypatch):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    missing = open_sandbox(clone.open(), SandboxSettings())
    assert not missing.confines and "not installed" in missing.problem
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'uid map: Permission denied' >&2; exit 1")
    os.chmod(tmp_path / "bwrap", 0o755)
    broken = open_sandbox(clone.open(), SandboxSettings())
    assert not broken.confines and "uid map: Permission denied" in broken.problem
    assert broken.wrap(["a"]) == Sandbox().wrap(["a"]) == ["a"]


def test_hosts_that_cannot_be_enforced_stop_the_run_before_it_starts(clone, tmp_path, monkeypatch):
    with pytest.raises(GitauditError, match="cannot limit the network of a sandbox that `prefix`"):
        open_sandbox(clone.open(), SandboxSettings(prefix=("env",), hosts=()))
    clone.commit({"tasks.md": "- [ ] T-1: One\n", ".gitaudit/loop.toml": "[sandbox]\nhosts = []\n"})
    program(tmp_path / "bin/srt", "echo a tool for subtitles")
    program(tmp_path / "bin/npm", "echo /no/packages")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    done = clone.gitaudit("run", "--command", "touch ran", code=64)
    assert "npm install -g @anthropic-ai/sandbox-runtime" in done.stderr
    assert not (clone.path / "ran").exists()
    assert "`srt` is not on PATH" in clone.gitaudit("doctor", code=1).stdout
