import pytest

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.util.errors import GitauditError
from tests.support.loops import DONE, HONEST, NO_SANDBOX, Project, notices
from tests.support.repos import Clone

pytestmark = pytest.mark.slow

IGNORED = {".gitignore": ".env\nnode_modules\ntools\n", "package-lock.json": "1"}
INSTALL = 'setup = ["mkdir -p node_modules && cp package-lock.json node_modules/dep"]\n'
NEEDS_BOTH = "test -e .env && cmp package-lock.json node_modules/dep"


def create(tmp_path, loop=NO_SANDBOX, tasks=1):
    return Project.create(tmp_path / "work", tasks, loop, IGNORED)


def was_set_up(events):
    return "Setting up the work tree" in notices(events)


def test_it_gets_submodules_copies_and_packages_in_the_sandbox(tmp_path):
    project = create(tmp_path, f'{INSTALL}copy = [".env"]\n', tasks=2)
    library = Clone.init(tmp_path / "library")
    library.commit({"version": "1"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    project.commit({".env": ""})
    project.loop(HONEST, "T-1", checks=(NEEDS_BOTH, "grep 1 lib/version"), worktree=True)
    project.git("merge", "gitaudit/main")
    Clone(project.path / "lib").commit({"version": "2"})
    project.commit()
    project.loop(checks=("grep 2 lib/version",), worktree=True)
    records = project.records("gitaudit/main")
    assert [(each.status, each.fresh_check.state) for each in records] == [("done", "passed")] * 2


@pytest.mark.parametrize(
    ("files", "check", "said"),
    [
        ({".env": ""}, "test -e .env", "passes in your checkout, .* lacks .env"),
        ({"draft": ""}, "test -e draft", "lacks your uncommitted draft"),
        # These two fail in the user's checkout as well, as before a task that is to fix them.
        ({"node_modules/dep": ""}, "false", "lacks node_modules"),
        ({"tools/t": "exit 1"}, "test -e tools/t || exit 127; sh tools/t", "starts in your"),
    ],
)
def test_a_work_tree_that_lacks_something_stops_the_run_before_any_agent(
    tmp_path, files, check, said
):
    project = create(tmp_path)
    project.write(files)
    with pytest.raises(GitauditError, match=said):
        project.loop(f"touch {tmp_path}/ran", checks=(check,), worktree=True)
    assert not (tmp_path / "ran").exists()
    assert project.story("gitaudit/main") == []


def test_it_stops_before_it_detaches_and_the_fix_reaches_a_branch_that_has_moved_on(tmp_path):
    project = create(tmp_path)
    project.write({".env": ""})
    project.append("tasks.md", "- [ ] T-2: Not committed\n")
    arguments = ("--command", HONEST, "--check", "test -e .env", "--worktree")
    output = project.gitaudit("run", *arguments, "--detach", code=64).output
    assert "lacks .env" in output
    assert "background" not in output
    project.commit({LOOP_PATH: f'copy = [".env"]\n{NO_SANDBOX}'})
    project.gitaudit("run", *arguments)
    assert project.story("gitaudit/main") == ["T-1 done", "T-2 done"]


def test_an_error_is_shown_once_wherever_the_output_goes(tmp_path):
    project = create(tmp_path, f'setup = ["false"]\n{NO_SANDBOX}')
    run = ("gitaudit", "run", "--command", HONEST, "--worktree")
    together = project.run("sh", "-c", '"$@" 2>&1', "-", *run, code=64).stdout
    assert together.count("could not be set up") == 1
    assert "hint: " in together
    apart = project.run(*run, code=64)
    assert "could not be set up" in apart.stdout
    assert "could not be set up" in apart.stderr
    assert "could not be set up" in project.json("status", code=1)["message"]


def test_checks_that_fail_in_both_are_the_tasks_to_fix(tmp_path):
    project = create(tmp_path)
    project.write({".env": ""})
    events = project.loop(checks=("test -e T-1.txt",), worktree=True)
    assert "The checks already fail" in notices(events)
    assert project.story("gitaudit/main") == ["T-1 done"]


def test_what_a_check_overwrites_in_the_users_checkout_is_kept(tmp_path):
    project = create(tmp_path)
    project.write({"draft": "mine"})
    events = project.loop(checks=("echo > draft; test -e T-1.txt",), worktree=True)
    ref = notices(events).partition("What they held is at ")[2].split()[0].rstrip(".")
    assert project.git("show", f"{ref}:draft") == "mine"


def test_a_dry_run_tries_a_fresh_checkout_and_makes_no_work_tree(tmp_path):
    project = create(tmp_path, f"{INSTALL}{NO_SANDBOX}")
    project.write({".env": ""})
    options = {"checks": (NEEDS_BOTH,), "worktree": True, "dry_run": True}
    assert "In a fresh checkout, `test -e .env" in notices(project.loop(**options))
    assert "They pass there" in notices(project.loop(copy=(".env",), **options))
    assert not (tmp_path / "work.gitaudit").exists()


def test_a_failed_setup_stops_the_run(tmp_path):
    project = create(tmp_path, f'setup = ["echo no such package; false"]\n{NO_SANDBOX}')
    with pytest.raises(GitauditError, match=r"could not be set up.*\n  no such package"):
        project.loop(worktree=True)


def test_a_reused_work_tree_is_set_up_again_only_when_it_must_be(tmp_path):
    project = create(tmp_path, f'{INSTALL}copy = [".env"]\n{NO_SANDBOX}', tasks=4)
    project.write({".env": "old"})
    options = {"checks": (NEEDS_BOTH,), "worktree": True}
    assert was_set_up(project.loop(HONEST, "T-1", **options))
    project.write({".env": "new"})
    assert not was_set_up(project.loop(f"cp .env seen; {DONE}", "T-2", **options))
    assert project.git("show", "gitaudit/main:seen") == "new"
    (tmp_path / "work.gitaudit/main/node_modules/dep").unlink()
    assert was_set_up(project.loop(HONEST, "T-3", **options))
    project.git("merge", "gitaudit/main")
    project.commit({"package-lock.json": "2"})
    assert was_set_up(project.loop(HONEST, "T-4", worktree=True))


def test_a_registrys_login_never_meets_files_that_an_agent_left(tmp_path, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "a-dummy-login")
    script = 'test -n "$NPM_TOKEN" && mkdir node_modules'
    project = create(tmp_path, f"setup = ['{script}']\n{NO_SANDBOX}", tasks=2)
    project.loop(
        f"touch node_modules/planted; echo 2 > package-lock.json; {DONE}", "T-1", worktree=True
    )
    with pytest.raises(GitauditError, match="could not be set up"):
        project.loop(worktree=True)
    project.git("merge", "gitaudit/main")
    project.loop(worktree=True)
    assert not (tmp_path / "work.gitaudit/main/node_modules/planted").exists()
    assert list(project.path.glob(".git/**/leftovers/node_modules/planted"))


def test_the_agent_and_the_checks_do_not_run_the_users_virtualenv(tmp_path, monkeypatch):
    project = create(tmp_path, "")
    project.write({"tools/borrowed": "#!/bin/sh\n"})
    (project.path / "tools/borrowed").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.path / "tools"), prepend=":")
    with pytest.raises(GitauditError, match="borrowed is only in"):
        project.loop("borrowed --now", worktree=True)
    with pytest.raises(GitauditError, match=r"passes in your checkout.* lacks tools"):
        project.loop(checks=("borrowed",), worktree=True)
