import os
import shutil
import subprocess
import sys

import pytest

from gitaudit.config.loop_toml import SandboxSettings, Settings
from gitaudit.fresh.checkout import open_scratch
from gitaudit.fresh.folders import scratch_folder
from tests.support.repos import Clone

NO_SANDBOX = SandboxSettings(prefix=("env",))
FROM_FOLDERS = ("-c", "protocol.file.allow=always")


def failure_of(clone, *checks, download=False, commit=None, **settings):
    settings = Settings(**{"sandbox": NO_SANDBOX} | settings)
    with open_scratch(clone.open(), settings, download=download) as scratch:
        return scratch.try_commit(commit or clone.head, checks)


def with_submodule(clone, library, path):
    clone.git(*FROM_FOLDERS, "submodule", "add", library.path, path)
    clone.git(*FROM_FOLDERS, "submodule", "update", "--init", "--recursive")
    return clone.commit()


@pytest.mark.parametrize("sandbox", [NO_SANDBOX, SandboxSettings()])
def test_it_holds_the_commit_then_the_copies_then_what_setup_makes(clone, sandbox):
    clone.commit({".gitignore": ".env*\nbuilt\nprivate\n", "app": "1"})
    clone.git("tag", "v1")
    clone.write({".env": "a", "web/.env.local": "b", "private": "", "app": "draft", "new": ""})
    checks = ("grep -x ab built", "grep -x 1 app", "test ! -e private -a ! -e new")
    setup = ("cat .env web/.env.local > built", "git describe --tags | grep -x v1")
    copy = (".env", "**/.env.local", "app", "absent")
    assert failure_of(clone, *checks, setup=setup, copy=copy, sandbox=sandbox) is None
    assert not (clone.path / "built").exists()


def test_a_failure_says_where_and_why(clone):
    clone.commit({"app": ""})
    clone.write({"draft": ""})
    assert failure_of(clone, "true", setup=("echo no; exit 3",))[:3] == (
        "setup",
        "`echo no; exit 3` failed with exit code 3",
        "no",
    )
    assert failure_of(clone, "true", "false").stage == "check"
    assert "git does not ignore it" in failure_of(clone, copy=("draft",)).reason
    elsewhere = SandboxSettings(prefix=("env", "-C", str(clone.path)))
    assert "use {root}" in failure_of(clone, "true", sandbox=elsewhere).reason


def test_copying_follows_no_link(clone, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "key").write_text("secret")
    (clone.path / "conf").symlink_to(outside)
    linked = clone.commit({".gitignore": ".env\n"})
    (clone.path / ".env").symlink_to("../outside/key")
    check = f'test "$(readlink .env)" = {outside}/key'
    assert failure_of(clone, check, copy=(".env", "conf/*")) is None
    (clone.path / "conf").unlink()
    clone.write({"conf/.env": "mine"})
    assert "is a link" in failure_of(clone, commit=linked, copy=("conf/.env",)).reason
    assert os.listdir(outside) == ["key"]


def test_submodules_come_from_the_clone_at_the_commit_that_is_asked_for(clone, tmp_path):
    inner = Clone.init(tmp_path / "inner")
    inner.commit({"deep": "x"})
    library = Clone.init(tmp_path / "library")
    library.write({"version": "1"})
    with_submodule(library, inner, "inner")
    first = with_submodule(clone, library, "a lib")
    Clone(clone.path / "a lib").commit({"version": "2"})
    clone.commit()
    shutil.rmtree(library.path)
    shutil.rmtree(inner.path)
    assert failure_of(clone, "grep 2 'a lib/version'", "test -f 'a lib/inner/deep'") is None
    assert failure_of(clone, "grep 1 'a lib/version'", commit=first) is None


def test_a_submodule_that_the_clone_lacks_is_fetched_only_on_request(clone, tmp_path):
    library = Clone.init(tmp_path / "library")
    library.commit({"version": "1"})
    library.git("update-server-info")
    with_submodule(clone, library, "lib")
    plain = clone.clone_to(tmp_path / "plain")
    assert failure_of(plain, "test ! -e lib/version") is None
    # A commit must not be able to name a folder of this machine.
    assert "submodule lib could not" in failure_of(plain, download=True).reason
    serve = [sys.executable, "-u", "-m", "http.server", "0", "-b", "127.0.0.1", "-d", tmp_path]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            port = int(server.stdout.readline().split()[5])
            url = f"http://127.0.0.1:{port}/library/.git"
            plain.git("config", "-f", ".gitmodules", "submodule.lib.url", url)
            plain.commit()
            assert failure_of(plain, "grep 1 lib/version", download=True) is None
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_large_files_come_from_the_clone(clone):
    clone.git("lfs", "install", "--local", "--skip-repo")
    clone.git("lfs", "track", "*.bin")
    clone.commit({"a model.bin": "weights\n"})
    check = "grep -x weights 'a model.bin'"
    assert failure_of(clone, check, sandbox=SandboxSettings()) is None
    for folder in (clone.path / ".git/lfs/objects").iterdir():
        shutil.rmtree(folder)
    assert "lacks the Git LFS files a model.bin" in failure_of(clone, check).reason


@pytest.mark.parametrize("sandbox", [NO_SANDBOX, SandboxSettings()])
@pytest.mark.parametrize("kind", ["inside", "active", "editable"])
def test_it_never_borrows_a_virtualenv(clone, tmp_path, monkeypatch, kind, sandbox):
    clone.commit({".gitignore": ".venv\n"})
    prefix = clone.path / ".venv" if kind == "inside" else tmp_path / "env"
    files = {"bin/borrowed": "#!/bin/sh\n", "bin/python3": ""}
    if kind == "editable":
        files["lib/python3.11/site-packages/app.pth"] = f"{clone.path}/src\n"
    else:
        monkeypatch.setenv("VIRTUAL_ENV", str(prefix))
    Clone(prefix).write(files)
    (prefix / "bin/borrowed").chmod(0o755)
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", f"{clone.path}/src")
    clone.run("borrowed")
    assert "exit code 127" in failure_of(clone, "borrowed", sandbox=sandbox).reason
    checks = ['test "$PYTHONPATH" = "$PWD/src"']
    if kind != "editable":
        checks += ["own", 'test "$VIRTUAL_ENV" = "$PWD/.venv"']
    setup = ("mkdir -p .venv/bin && cp /bin/true .venv/bin/own",)
    assert failure_of(clone, *checks, setup=setup, sandbox=sandbox) is None


def test_no_folder_above_it_holds_packages(clone, home):
    clone.commit({"app": ""})
    (home / "node_modules").mkdir()
    upwards = 'while [ "$PWD" != / ]; do cd ..; test ! -e node_modules || exit 1; done'
    assert failure_of(clone, upwards) is None


def test_a_folder_that_a_crash_left_is_removed_and_one_in_use_is_not():
    crash = (
        "import os; from gitaudit.fresh.folders import scratch_folder as s\n"
        "with s([]) as folder: print(folder, flush=True); os._exit(0)"
    )
    with scratch_folder([]) as in_use:
        left = subprocess.check_output([sys.executable, "-c", crash], text=True).strip()
        assert os.path.isdir(left)
        with scratch_folder([]):
            assert (os.path.isdir(left), in_use.is_dir()) == (False, True)
    assert not in_use.exists()


def test_caches_last_from_one_checkout_to_the_next_but_never_meet_a_registrys_login(clone, home):
    clone.commit({"app": ""})
    settings = Settings(setup=("test ! -e ~/.cache/planted",))
    with open_scratch(clone.open(), settings) as scratch:
        assert scratch.try_commit(clone.head, ["touch ~/.cache/planted"]) is None
        assert scratch.try_commit(clone.head, []).stage == "setup"
        check = "touch ~/.cache/left"
        assert scratch.try_commit(clone.head, [check], registry_logins=True) is None
    assert not list(home.rglob("left"))


def test_setup_finds_the_version_of_pnpm_that_the_project_pins(clone, home, monkeypatch):
    monkeypatch.delenv("PNPM_HOME", raising=False)
    clone.commit({"app": ""})
    pinned = ".local/share/pnpm/.tools/pnpm/10.0.0/bin/pnpm"
    Clone(home).write({pinned: ""})
    assert failure_of(clone, setup=(f"test -e ~/{pinned}",), sandbox=SandboxSettings()) is None
