import pytest

from gitaudit.history.unreviewed import find_unreviewed
from tests.support.loops import Project


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "app")
    project.git("switch", "-c", "night")
    project.loop()
    project.git("switch", "main")
    return project


def waiting(project):
    return [(branch.name, branch.done_tasks) for branch in find_unreviewed(project.open())]


def test_a_branch_is_named_once_however_many_copies_it_has(project):
    tasks = [record.task for record in project.records("night")]
    project.git("branch", "earlier", "night^")
    project.git("update-ref", "refs/remotes/origin/night", "night")
    assert waiting(project) == [("night", sorted(tasks))]
    project.git("branch", "-D", "night")
    assert waiting(project) == [("origin/night", sorted(tasks))]


@pytest.mark.parametrize(
    "commands",
    [
        [("merge", "--no-ff", "night")],
        [("merge", "--squash", "night"), ("commit", "-m", "No trailers")],
        [("commit", "--allow-empty", "-m", "Move on"), ("cherry-pick", "HEAD..night")],
    ],
)
def test_merged_work_is_held_whatever_became_of_its_commits(project, commands):
    assert waiting(project)
    for command in commands:
        project.git("-c", "core.hooksPath=/dev/null", *command)
    assert waiting(project) == []
