import pytest

from tests.support.loops import NO_SANDBOX, Project


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "work", 2, NO_SANDBOX)
    project.loop(checks=("true",))
    return project


def copy_trailers(project, old, new):
    message = project.git("log", "-1", "--format=%B").replace(old, new)
    project.git("commit", "--allow-empty", "--no-verify", "--no-gpg-sign", "-m", message)


def attempts(project):
    tasks = project.json("tasks")["tasks"]
    return [(task["attempts"], task.get("unverified_attempts")) for task in tasks]


def test_tasks_does_not_count_unsigned_trailers_as_the_report_does_not(project):
    copy_trailers(project, "Iteration: 2", "Iteration: 3")
    assert attempts(project) == [(1, None), (1, 1)]
    assert "(1 record not verified)" in project.gitaudit("tasks").stdout
    report = project.gitaudit("report", code=None).stdout
    assert "2 iterations" in report


def test_an_unsigned_copy_neither_hides_nor_changes_the_signed_record(project):
    copy_trailers(project, "Status: done", "Status: failed")
    assert attempts(project) == [(1, None), (1, None)]
    assert project.json("tasks")["tasks"][1]["last_status"] == "done"


def test_a_squash_with_a_refused_entry_gives_the_other_task_no_size(project, tmp_path):
    project.git("reset", "--soft", "HEAD~2")
    log = (project.path / "log.md").read_text()
    project.write({"log.md": log.replace("stop complete, 0 left", "stop complete, 1 left")})
    project.git("commit", "--no-verify", "-am", "Night")
    clone = project.clone_to(tmp_path / "clone")
    report = clone.gitaudit("report", code=None).stdout
    assert "perhaps only part of it was merged" in report
    assert "1 task done" in report
    assert "−0" not in report
