"""`gitaudit commit`: one iteration made outside `run`."""

import pytest

from gitaudit.loop.iteration.log_entry import Summary
from gitaudit.loop.manual_commit import ManualIteration, commit_iteration
from gitaudit.record import Checks, Cost
from gitaudit.util.errors import GitauditError
from tests.support.loops import NO_SANDBOX, Project
from tests.support.repos import Clone


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work", loop=f'checks = ["test ! -e broken"]\n{NO_SANDBOX}')


def commit(project, task="T-1", status="done", **facts):
    return commit_iteration(
        project.open(), ManualIteration(task, status, "aider", Summary(), **facts)
    )[1]


def test_a_done_task_lands_with_its_tick_entry_and_the_agents_signature(project):
    project.write({"code": "new\n"})
    project.append("log.md", "My own note\n")
    said = project.json("commit", "t-2", "--agent", "aider", "--actions", "Did it", "--cost", "1.5")
    (record,) = project.records()
    assert (said["commit"], said["task"]) == (project.head, "T-2")
    assert (record.agent, record.cost, record.checks) == ("aider", Cost(1.5), Checks(1, 1))
    assert project.changed() == ["code", "log.md", "tasks.md"]
    assert "- [x] T-2" in project.read("tasks.md")
    assert "- **Actions**: Did it" in project.read("log.md")
    assert project.read("log.md").count("My own note") == 1
    project.assert_sound()


def test_another_status_commits_the_entry_alone_and_leaves_the_files(project):
    project.write({"staged": "", "draft": ""})
    project.git("add", "staged")
    record = commit(project, status="blocked", reason="no key")
    assert project.changed() == ["log.md"]
    assert project.git("status", "--porcelain") == "A  staged\n?? draft"
    assert project.git("diff", "--name-only", "HEAD^", record.kept) == "draft\nstaged"


def test_a_run_numbers_its_iterations_and_finishes_a_task_once(project):
    project.write({"code": "1"})
    commit(project, status="unfinished", reason="more to do", run="night-1")
    assert commit(project, run="night-1").iteration == 2
    project.write({"code": "2"})
    with pytest.raises(GitauditError, match="one-commit-per-task"):
        commit(project, run="night-1")


def test_work_on_no_list_needs_a_title(project):
    project.write({"code": ""})
    with pytest.raises(GitauditError, match="typo is not a task"):
        commit(project, "typo")
    commit(project, "typo", title="Fix a typo")
    assert project.git("log", "-1", "--format=%s") == "typo: Fix a typo"
    assert project.changed() == ["code", "log.md"]


@pytest.mark.parametrize(
    ("files", "status", "message"),
    [
        ({}, "done", "nothing has changed"),
        ({"broken": ""}, "done", "failed with exit code 1"),
        ({"AGENTS.md": "Mine\n"}, "done", "protected-path"),
        ({"log.md": "Gone\n"}, "done", "log-append-only"),
        ({"log.md": "Gone\n"}, "error", "log-append-only"),
    ],
)
def test_a_refusal_changes_nothing(project, files, status, message):
    project.write(files)
    with pytest.raises(GitauditError, match=message):
        commit(project, status=status)
    assert project.head == project.start
    assert {path: project.read(path) for path in files} == files


@pytest.mark.parametrize("status", ["done", "blocked"])
def test_nothing_is_committed_during_a_rebase(project, status):
    project.git("switch", "--create", "side")
    project.commit({"code": "side\n"})
    project.git("switch", "main")
    head = project.commit({"code": "main\n"})
    project.git("switch", "side")
    project.run("sh", "-c", "! git rebase main")
    with pytest.raises(GitauditError, match="a rebase is in progress"):
        commit(project, status=status, reason="why")
    assert project.head == head
    assert "<<<<<<<" in project.read("code")


@pytest.fixture
def library(tmp_path):
    library = Clone.init(tmp_path / "library")
    library.commit({"app.js": "app\n"})
    return library


@pytest.mark.parametrize("path", ["web", "was-a-file"])
def test_a_nested_repository_is_refused_and_left_in_place(project, library, path):
    head = project.commit({"was-a-file": ""})
    (project.path / path).unlink(missing_ok=True)
    project.git("clone", str(library.path), path)
    with pytest.raises(GitauditError, match=f"not committed: git cannot store {path}"):
        commit(project)
    assert project.head == head
    assert project.read(f"{path}/app.js") == "app\n"


def test_a_declared_submodule_is_committed(project, library):
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "web")
    commit(project)
    assert project.git("ls-tree", "HEAD", "web") == f"160000 commit {library.head}\tweb"
    project.assert_sound()
