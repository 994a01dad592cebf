"""`gitaudit commit` says which new files it takes, and with --staged takes the index alone."""

import os
import signal
import subprocess

import pytest

from gitaudit.config.config_toml import LOOP_PATH
from tests.support.loops import NO_SANDBOX, Project, wait_for

FILES = {".gitignore": ".env\n", "code": "old\n", "gone": "1\n", "dir/file": "1\n", "flat": "1\n"}
FILES["hidden"] = "1\n"


def create(tmp_path, check):
    loop = f"checks = ['{check}']\n{NO_SANDBOX}"
    project = Project.create(tmp_path / "work", loop=loop, files=FILES)
    project.write({"code": "staged\n", "new": "staged\n"})
    project.git("add", "code", "new")
    project.git("update-index", "--assume-unchanged", "hidden")
    project.run("sh", "-c", "rm -r gone dir flat; git init -q nested")
    project.write({"code": "unstaged\r\n", "dir": "now a file\n", "flat/below": "now a folder\n"})
    project.write({".env": "x", "notes/.env": "x", "notes/mine": "x", "hidden": "2\n", "soon": "x"})
    project.git("add", "--intent-to-add", "soon")
    (project.path / "notes/mine").chmod(0o600)
    return project


def files(project):
    paths = (path for path in project.path.rglob("*") if path.is_file())
    return {
        name: (path.read_bytes(), path.stat().st_mode)
        for path in paths
        if not (name := str(path.relative_to(project.path))).startswith((".git/", "log", "tasks"))
    }


def test_the_new_files_are_listed(tmp_path):
    project = Project.create(tmp_path / "work", files=FILES)
    project.write({"code": "new\n", "my notes": "private\n"})
    said = project.gitaudit("commit", "T-1").stdout
    assert "new file: my notes" in said and "--staged" in said and "code" not in said
    project.write({"more": ""})
    assert project.json("commit", "T-2")["new_files"] == ["more"]


def test_the_checks_see_the_index_and_ignored_files_and_the_rest_returns(tmp_path):
    project = create(tmp_path, f"cp -a . {tmp_path}/seen")
    before, staged = files(project), project.git("write-tree")
    project.gitaudit("commit", "T-1", "--staged")
    seen = Project(tmp_path / "seen")
    seen.git("read-tree", staged)
    assert seen.git("ls-files", "--modified", "--others").split() == [".env", "notes/.env"]
    assert project.changed() == ["code", "log.md", "new", "tasks.md"]
    assert project.git("show", "HEAD:code") == "staged"
    assert files(project) == before
    assert project.violations() == []


def test_a_failed_check_that_overwrites_a_file_loses_neither_version(tmp_path):
    project = create(tmp_path, "echo formatted > code; false")
    before = files(project)
    said = project.gitaudit("commit", "T-1", "--staged", code=1).output
    assert (files(project), project.head) == (before, project.start)
    assert "displaced/code" in said
    assert project.read(".git/gitaudit-loop/displaced/code") == "formatted\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_loses_nothing(tmp_path, number):
    project = create(tmp_path, f"touch {tmp_path}/up; while [ -e {tmp_path}/up ]; do sleep 1; done")
    before = files(project)
    command = ["gitaudit", "commit", "T-1", "--staged"]
    with subprocess.Popen(command, cwd=project.path, stderr=subprocess.DEVNULL) as commit:
        wait_for((tmp_path / "up").exists)
        commit.send_signal(number)
    os.unlink(tmp_path / "up")
    if number == signal.SIGKILL:
        assert "not committed" in project.gitaudit("run", "--command", "true", code=64).output
    assert files(project) == before


def test_an_unstaged_edit_to_the_list_stays_unstaged_and_gets_the_tick(tmp_path):
    project = create(tmp_path, "true")
    project.append("tasks.md", "- [ ] T-3: Mine\n")
    project.gitaudit("commit", "T-2", "--staged")
    assert project.read("tasks.md") == project.git("show", "HEAD:tasks.md") + "\n- [ ] T-3: Mine\n"
    assert "[x] T-2" in project.read("tasks.md")


def test_a_generator_reads_the_staged_source(tmp_path):
    project = create(tmp_path, "true")
    group = 'name = "g"\npaths = ["out"]\ninputs = ["code"]\ncommand = "cp code out"\n'
    project.write({".gitaudit/config.toml": f"[[generated]]\n{group}"})
    project.git("commit", "-m", "Generate", ".gitaudit/config.toml", LOOP_PATH)
    project.gitaudit("commit", "T-1", "--staged")
    assert project.git("show", "HEAD:out") == "staged"
    assert project.violations() == []


def test_what_cannot_be_committed_is_refused_with_the_files_untouched(tmp_path):
    project = Project.create(tmp_path / "work")
    project.write({"draft": "x"})
    assert "nothing is staged" in project.gitaudit("commit", "T-1", "--staged", code=64).output
    project.append("log.md", "A note\n")
    assert "log.md has changes" in project.gitaudit("commit", "T-1", "--staged", code=64).output
    assert project.git("status", "--porcelain") == "M log.md\n?? draft"
