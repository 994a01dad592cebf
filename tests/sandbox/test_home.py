import os
import sys

import pytest

from tests.support.repos import Clone
from tests.support.sandboxed import inside, link, program, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")

SEARCH = "grep -rl SECRET ~"
OWN_FILES = (
    *(".aws/credentials", ".config/gh/hosts.yml", ".git-credentials", ".netrc", ".pypirc"),
    *(".config/a-tool-of-next-year/login", "notes.txt", "other-project/.env", ".bash_history"),
    *(".local/share/keyrings/login", ".cargo/credentials.toml", ".claude/.credentials.json"),
    *(".cache/huggingface/token", ".cache/mozilla/page", ".config/gitaudit/other"),
)


@pytest.fixture
def on_path(monkeypatch):
    return lambda folder: monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


def test_nothing_in_the_home_is_shown_unless_the_work_needs_it(home):
    clone = Clone.init(home / "projects/this")
    for name in (*OWN_FILES, "projects/that/.env"):
        write(home / name, "SECRET")
    write(home / ".cache/huggingface/hub/model", "weights")
    sh = inside(clone)
    assert sh(SEARCH).stdout == ""
    assert sh("touch new && git status --short").stdout == "?? new\n"
    assert sh("cat ~/.cache/huggingface/hub/model").stdout == "weights"


def test_a_home_behind_a_symlink_and_settings_kept_elsewhere_are_hidden(
    clone, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(link(tmp_path / "home", home)))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    for path in (home / "notes", tmp_path / "config/gh/hosts.yml", tmp_path / "codex/auth.json"):
        write(path, "SECRET")
    done = inside(clone)(f"grep -rl SECRET ~/ {tmp_path}; git config user.name")
    assert done.stdout == "Test User\n"


def test_readable_shows_more_and_never_a_key(clone, home):
    write(home / "data/set", "rows\n")
    write(home / ".npmrc", "_authToken=asked\n")
    write(home / ".ssh/id_ed25519", "SECRET")
    link(clone.path / "planted", write(home / "notes", "SECRET"))
    sh = inside(clone, readable=(f"{home}/data", f"{home}/.npmrc", f"{home}/.ssh", "planted"))
    assert sh(f"cat ~/data/set ~/.npmrc; {SEARCH}").stdout == "rows\n_authToken=asked\n"
    assert "Read-only" in sh("touch ~/data/set").stderr


def test_a_toolchain_on_path_comes_with_the_prefixes_that_it_links_into(clone, home, on_path):
    read_library = 'cat "$(dirname "$(realpath "$0")")/../lib/data"'
    for prefix in ("sdk-1", "opt/linked", ".local", ".local/node_modules/package"):
        name = os.path.basename(prefix).lstrip(".")
        program(home / prefix / "bin" / name, read_library)
        write(home / prefix / "lib/data", f"{name}\n")
    link(home / "current", "sdk-1")
    link(home / ".local/bin/linked", "../../opt/linked/bin/linked")
    link(home / ".local/bin/package", "../node_modules/package/bin/package")
    program(home / "venv/bin/interpreter", "echo interpreted")
    write(home / ".local/bin/script", f"#!{home}/venv/bin/interpreter\n").chmod(0o755)
    write(home / ".local/share/keyrings/login", "SECRET")
    on_path(home / "current/bin")
    on_path(home / ".local/bin")
    done = inside(clone)(f"sdk-1; linked; env local; package; script; {SEARCH}")
    assert done.stdout.split() == ["sdk-1", "linked", "local", "package", "interpreted"]


@pytest.mark.parametrize("prefix", ["", ".local", ".docker", "checkout", ".claude"])
def test_a_folder_on_path_does_not_reveal_what_lies_beside_it(clone, home, on_path, prefix):
    program(home / prefix / "bin/tool", "echo ran")
    write(home / prefix / "login.json", "SECRET")
    if prefix != ".docker":
        (home / prefix / "lib").mkdir()
    (home / "checkout/.git").mkdir(parents=True)
    on_path(home / prefix / "bin")
    on_path(home)
    assert inside(clone)(f"tool; bash -lc tool; {SEARCH}").stdout == "ran\nran\n"


def test_a_virtualenv_in_the_work_tree_reveals_a_python_and_nothing_else(clone, home, on_path):
    write(home / "python/lib/python3.12/os.py", "")
    link(clone.path / ".venv/bin/python", program(home / "python/bin/python", "echo ran"))
    link(clone.path / "planted/bin/python", program(home / "private/bin/run", "SECRET"))
    link(clone.path / ".venv/bin/planted", home / "private/bin/run")
    clone.write({".venv/pyvenv.cfg": "", "planted/pyvenv.cfg": ""})
    on_path(clone.path / ".venv/bin")
    assert inside(clone, [".venv/bin/planted"])(f"python; {SEARCH}").stdout == "ran\n"


def test_a_program_that_a_command_names_is_shown_and_a_file_that_it_names_is_not(clone, home):
    program(home / "my tools/lint", "echo linted")
    write(home / "scripts/agent", "echo worked")
    write(home / "scripts/notes", "SECRET")
    command = '"$HOME/my tools/lint"&&sh ~/scripts/agent; cat ~/scripts/notes'
    assert inside(clone, [command, "echo 'unclosed"])(command).stdout == "linted\nworked\n"
    assert inside(clone)(command).stdout == ""


def test_gits_settings_work_and_hold_no_login(clone, home):
    write(home / "dotfiles/gitconfig", (home / ".gitconfig").read_text())
    (home / ".gitconfig").unlink()
    link(home / ".gitconfig", "dotfiles/gitconfig")
    write(home / "dotfiles/other", "SECRET")
    write(home / "ignored", "*.swp\n")
    write(home / "work.inc", "[github]\ntoken = SECRET\n[user]\nemail = at@work.example\n")
    clone.git("config", "--global", "include.path", "work.inc")
    clone.git("config", "--global", "core.excludesFile", "~/ignored")
    clone.git("config", "--global", "url.https://SECRET@example.com/.insteadOf", "ex:")
    clone.git("config", "http.extraHeader", "Authorization: basic SECRET")
    clone.git("remote", "add", "origin", "https://me:SECRET@example.com/a.git")
    clone.commit({"a": ""})
    write(clone.path / ".git/modules/lib/x/HEAD", "")
    write(clone.path / ".git/modules/lib/x/config", "[remote]\nurl = https://SECRET@example.com\n")
    clone.write({"a.swp": ""})
    sh = inside(clone)
    done = sh("git status --short; git config user.email; git remote get-url origin")
    assert done.stdout == "at@work.example\nhttps://example.com/a.git\n"
    assert sh(f"{SEARCH} .git").stdout == ""
    assert "SECRET" in clone.git("remote", "get-url", "origin")


def test_a_clone_that_borrows_objects_from_the_home_can_be_read(home, tmp_path):
    first = Clone.init(home / "first")
    head = first.commit({"a": ""})
    first.git("clone", "-q", "--shared", ".", tmp_path / "second")
    assert inside(Clone(tmp_path / "second"))("git log --format=%H").stdout == f"{head}\n"


def test_only_a_command_that_is_given_them_has_the_registry_logins(clone, home, monkeypatch):
    write(home / ".npmrc", "registry=https://r.example/\n_auth=SECRET\n_authToken=${ACME_TOKEN}\n")
    write(home / ".cargo/credentials.toml", "SECRET")
    write(home / ".aws/credentials", "SECRET")
    monkeypatch.setenv("ACME_TOKEN", "registry")
    monkeypatch.setenv("DEPLOY_TOKEN", "other")
    sh = inside(clone)
    command = "echo $ACME_TOKEN $DEPLOY_TOKEN; cd; grep -rl SECRET . | sort; head -1 .npmrc"
    assert sh(command).stdout.split() == ["registry=https://r.example/"]
    assert sh(command, registry_logins=True).stdout.split() == [
        *("registry", "./.cargo/credentials.toml", "./.npmrc", "registry=https://r.example/")
    ]
