"""Real gitolite. A script stands in for sshd, and starts gitolite-shell as sshd would."""

import shlex
from pathlib import Path

import pytest

from tests.support.hooked import LOG, assert_refuses_a_doctored_log, write_script
from tests.support.host_user import as_owner, host_folder
from tests.support.keys import ssh_key
from tests.support.repos import Clone, run

pytestmark = pytest.mark.real

APP = "git@gitolite:app"
LISTED = "    option hook.pre-receive.gitaudit = gitaudit\n"


class Gitolite:
    def __init__(self, home, admin):
        self.home, self.admin = home, admin
        self.app = home / "repositories/app.git"

    def configure(self, lines):
        self.admin.append("conf/gitolite.conf", lines)
        self.admin.commit()
        self.admin.git("push")


@pytest.fixture
def gitolite(clone, tmp_path, monkeypatch):
    with host_folder() as home:
        (home / "admin.pub").write_bytes(ssh_key("admin").public)
        run(*as_owner(home, "gitolite", "setup", "-pk", "admin.pub"))
        run(*as_owner(home, "git", "config", "--global", "init.defaultBranch", "main"))
        run(*as_owner(home, "mkdir", "-p", "local/hooks/repo-specific"))
        settings = (home / ".gitolite.rc").read_text()
        settings = settings.replace("# 'repo-specific-hooks'", "'repo-specific-hooks'")
        (home / ".gitolite.rc").write_text(settings.replace("# LOCAL_CODE", "LOCAL_CODE", 1))
        shell = Path(run(*as_owner(home, "gitolite", "query-rc", "-n", "GL_BINDIR")).stdout)
        start = shlex.join(as_owner(home, "SSH_CONNECTION=127.0.0.1"))
        ssh = f'exec {start} SSH_ORIGINAL_COMMAND="$2" {shell}/gitolite-shell admin'
        monkeypatch.setenv("GIT_SSH", str(write_script(tmp_path / "ssh", ssh)))
        monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
        run("git", "clone", "git@gitolite:gitolite-admin", tmp_path / "admin")
        gitolite = Gitolite(home, Clone(tmp_path / "admin"))
        gitolite.configure("repo app\n    RW+ = admin\n")
        clone.commit({"log.md": LOG})
        clone.git("push", APP, "main")
        yield gitolite


def test_guarded_at_once_and_still_after_gitolite_sets_up_again(gitolite, installed, clone):
    assert LISTED.strip() in run(installed, "install-hooks", gitolite.app).stdout
    run(*as_owner(gitolite.home, "gitolite", "setup"))
    assert_refuses_a_doctored_log(clone, APP)
    run(installed, "uninstall-hooks", gitolite.app)
    clone.commit({"log.md": "gone"})
    clone.git("push", APP, "main")


def test_beside_another_repo_specific_hook(gitolite, installed, clone):
    write_script(gitolite.home / "local/hooks/repo-specific/theirs", 'echo "theirs saw $(cat)"')
    gitolite.configure("    option hook.pre-receive = theirs\n")
    said = run(installed, "install-hooks", gitolite.app, code=64).stderr
    assert "not guarded yet" in said
    assert LISTED.strip() in said
    gitolite.configure(LISTED)
    assert "Already installed" in run(installed, "install-hooks", gitolite.app).stdout
    assert_refuses_a_doctored_log(clone, APP)
    new = clone.commit({"a": "1"})
    assert f"{new} refs/heads/main" in clone.run("git", "push", APP, "main").stderr

    assert '= ""' in run(installed, "uninstall-hooks", gitolite.app, code=64).stderr
    gitolite.configure('    option hook.pre-receive.gitaudit = ""\n')
    run(installed, "uninstall-hooks", gitolite.app)
    clone.commit({"log.md": "gone"})
    assert "theirs saw" in clone.run("git", "push", APP, "main").stderr


def test_one_line_covers_new_repositories(gitolite, installed, clone):
    run(installed, "install-hooks", gitolite.app)
    gitolite.configure(f"repo @apps\n{LISTED}@apps = app new\nrepo new\n    RW+ = admin\n")
    clone.git("push", "git@gitolite:new", "main")
    for url in (APP, "git@gitolite:new"):
        assert_refuses_a_doctored_log(clone, url)
