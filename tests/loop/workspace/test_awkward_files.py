"""No file that an agent or a desktop leaves costs more than one attempt."""

import csv
import json
import os

import pytest

from gitaudit.loop.workspace import pipes, work_tree
from tests.support.loops import DONE, HONEST, Project

pytestmark = pytest.mark.slow

# Root without the right to override permissions meets them as any owner does.
AS_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if not os.geteuid() else []
FILES = {"a/f": "1\n", "b/f": "1\n", ".gitattributes": "*.u16 working-tree-encoding=UTF-16\n"}


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work", files=FILES)


def first_task(does):
    return f'if [ "$GITAUDIT_TASK" = T-1 ]; then {does}; fi; {HONEST}'


def run_as_user(project, does):
    options = ("--command", first_task(does), "--check", "test ! -e bad", "--attempts", "1")
    project.run(*AS_USER, "gitaudit", "run", *options, code=None)


def test_read_only_and_closed_folders_of_a_failed_attempt_are_undone(project):
    run_as_user(
        project,
        "mkdir d e; touch bad d/f e/f T-1.txt; git init -q d/repo; echo 2 > a/f; rm b/f;"
        "chmod -R a-w a b d; chmod 0 e; chmod a-w .",
    )
    assert project.story() == ["T-1 failed", "T-2 done"]
    assert project.changed() == ["T-2.txt", "log.md", "tasks.md"]
    assert project.git("show", f"{project.records()[0].kept}:e/f") == ""
    project.assert_sound()


def test_what_the_agent_closes_lands_and_what_the_user_closed_does_not(project):
    project.write({"private/diary": ""})
    (project.path / "private").chmod(0)
    run_as_user(project, "mkdir -p d/e; touch d/e/f g; echo 2 > a/f; chmod 0 d/e/f d/e d g a")
    assert project.changed("HEAD^") == ["T-1.txt", "a/f", "d/e/f", "g", "log.md", "tasks.md"]
    assert (project.path / "private").stat().st_mode & 0o777 == 0
    (project.path / "private").chmod(0o700)


def test_an_edit_that_keeps_size_and_time_lands_from_a_closed_folder(project):
    # This is how git sees an edit made within the second of the checkout.
    project.git("config", "core.trustctime", "false")
    os.utime(project.path / "a/f", (1e9, 1e9))
    project.git("update-index", "--refresh")
    run_as_user(project, "cp -p a/f was; echo 2 > a/f; touch -r was a/f; chmod 0 a")
    assert project.git("show", "HEAD^:a/f") == "2"


@pytest.mark.parametrize(
    ("does", "path"),
    [
        ("mkdir .GIT; echo work > .GIT/x", ".GIT/x"),
        ("ln -s a/f .gitmodules", ".gitmodules"),
        ("echo 'has no BOM' > x.u16", "x.u16"),
        ("rm a/f; mkfifo a/f", "a/f"),
    ],
)
def test_a_file_that_git_refuses_costs_one_attempt(project, does, path):
    project.loop(first_task(does), attempts=1, code=None)
    assert project.story() == ["T-1 failed", "T-2 done"]
    failed = project.records()[0]
    assert failed.reason == f"git cannot store {path}"
    assert project.git("show", f"{failed.kept}:T-1.txt") == "1"
    project.assert_sound()


@pytest.mark.parametrize(("check", "status"), [("true", "done"), ("test -f a/f", "failed")])
def test_pipes_and_swaps_of_file_and_folder(project, check, status):
    does = "mkfifo pipe; rm -r a b/f; echo x > a; mkdir b/f; touch b/f/g; mkfifo b/f/pipe"
    project.loop(first_task(does), checks=(check,), attempts=1, code=None)
    assert project.story() == [f"T-1 {status}", "T-2 done"]
    project.assert_sound()


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_work_outside_a_sparse_cone_is_checked_and_lands(project, index):
    project.git("sparse-checkout", "set", index, "a", ".gitaudit")
    does = "mkdir -p b c; echo 2 > b/f; echo x >> c/new"
    check = "test $GITAUDIT_TASK = T-2 || test $(wc -l < c/new) = 2"
    project.loop(first_task(does), checks=(check,))
    assert project.story() == ["T-1 failed", "T-1 done", "T-2 done"]
    assert project.git("show", "HEAD:b/f", "HEAD:c/new") == "2\nx\nx"
    assert not (project.path / "c").exists()
    project.assert_sound()


@pytest.mark.parametrize("autocrlf", ["true", "input"])
def test_safecrlf_stops_neither_init_nor_a_run(clone, autocrlf):
    clone.commit({"tasks.md": "- [ ] T-1: One\r\n", "AGENTS.md": "Rules\r\n"})
    clone.git("config", "core.autocrlf", autocrlf)
    clone.git("config", "core.safecrlf", "true")
    clone.gitaudit("init", "--ssh")
    clone.gitaudit("run", "--command", rf"printf 'a\r\nb\n' > mixed; {DONE}")
    assert clone.git("show", "HEAD:mixed") == "a\nb"


def test_ignore_stat_hides_no_edit(project):
    project.git("config", "core.ignoreStat", "true")
    project.git("update-index", "--assume-unchanged", "a/f")
    project.loop(f"echo x >> a/f; echo x >> new; {DONE}")
    assert project.git("show", "HEAD:a/f", "HEAD:new") == "1\nx\nx\nx\nx"


def test_a_file_that_grows_too_large_is_in_no_commit_and_is_kept(project, monkeypatch):
    monkeypatch.setattr(work_tree, "MAX_FILE_BYTES", 5000)
    project.commit({"was-large": "x" * 6000})
    does = "head -c 7000 /dev/zero | tee new > a/f"
    project.loop(f"echo >> was-large; {first_task(does)}", attempts=1, code=None)
    assert project.story() == ["T-1 failed", "T-2 done"]
    failed = project.records()[0]
    assert failed.reason.endswith("a/f (7 kB), new (7 kB)")
    assert project.changed(failed.kept) == ["T-1.txt", "was-large"]
    kept = project.path.glob(".git/gitaudit/runs/*/1/leftovers/**/*")
    assert [path.stat().st_size for path in kept if path.is_file()] == [7000, 7000]
    project.assert_sound()


@pytest.mark.parametrize("name", [".gitignore", "a/.gitignore", "a/.gitattributes"])
def test_a_pipe_that_git_would_wait_on_is_removed(project, monkeypatch, name):
    monkeypatch.setattr(pipes, "PATIENCE_SECONDS", 0.2)
    project.loop(first_task(f"mkfifo {name} a/pipe; echo 2 > a/f"))
    assert project.story() == ["T-1 done", "T-2 done"]
    assert not (project.path / name).exists()
    assert (project.path / "a/pipe").is_fifo()


def test_a_file_that_was_left_out_is_no_late_change(project):
    project.commit({".gitignore": ".env\n"})
    project.write({".env": ""})
    does = f'if [ "$GITAUDIT_TASK" = T-2 ]; then : > .gitignore; fi; {HONEST}'
    events = project.loop(does, checks=("true",), attempts=1, code=None)
    assert project.story() == ["T-1 done", "T-2 refused"]
    assert "after the agent had ended" not in str(events)


def test_the_size_of_binary_files_shows(project):
    project.loop(f"head -c 1500000 /dev/zero > image; {DONE}", "T-1")
    for view in (["report"], ["report", "--format", "markdown"], ["show", "T-1"]):
        assert "+0 −0 (1.5 MB)" in project.gitaudit(*view).stdout
    report = json.loads(project.gitaudit("report", "--json").stdout)
    assert report["totals"]["diff"]["binary_bytes"] == 1_500_000
    (row,) = csv.DictReader(project.gitaudit("report", "--format", "csv").stdout.splitlines())
    assert row["binary_bytes"] == "1500000"


def test_litter_is_not_dirt_a_refusal_work_or_a_screenshot(project):
    project.commit({"a/.DS_Store": "old", "b/Thumbs.db": "old"})
    project.write({".DS_Store": "", "a/.DS_Store": "new", "._tasks.md": b"\0\5"})
    litter = "touch .gitaudit/.DS_Store $GITAUDIT_ARTIFACTS/.DS_Store $GITAUDIT_ARTIFACTS/._a.png"
    events = project.loop(f"{litter}; rm b/Thumbs.db; {DONE}", "T-1", checks=("touch b/.DS_Store",))
    assert project.changed() == ["b/Thumbs.db", "log.md", "tasks.md"]
    assert "Screenshots" not in project.read("log.md")
    assert "rescued" not in str(events)
    assert "._a.png" not in project.gitaudit("report", "--format", "html").stdout
