"""A task is reverted when its code is gone, and not when only its tick is."""

import pytest

from gitaudit.history.task_history import load_with_history
from tests.support.loops import DONE, HONEST, Project, checklist
from tests.support.reports import report_of

pytestmark = pytest.mark.slow

CONFIG = 'format = 1\n[push]\nunsigned = "allow"\n'


def night(tmp_path, command=HONEST):
    """Return a project on main, with three finished tasks on the branch `night`."""
    project = Project.create(tmp_path / "project", 3, config=CONFIG)
    project.git("switch", "-qc", "night")
    project.loop(command)
    project.git("switch", "-q", "main")
    return project


@pytest.fixture
def project(tmp_path):
    return night(tmp_path)


def squash(project, tasks=None):
    project.git("merge", "-q", "--squash", "night", code=None)
    project.commit(tasks and {"tasks.md": tasks}, "Night (#1)")


def undo(project, commit, *message):
    project.git("revert", "-n", commit)
    project.git("checkout", "HEAD", "--", "log.md")
    project.git("commit", "-q", *(message or ("--no-edit",)))


def reverted(project):
    """Return what `tasks` and `report` both call reverted, here and in a clone of main alone."""
    clone = project.clone_to(project.path.with_name(project.head), "--single-branch", "--no-local")
    answers = []
    for each in (project, clone):
        _, history = load_with_history(each.open(), "tasks.md")
        answers.append([task for task, past in history.items() if past.reverted])
        answers.append([one.record.task for one in report_of(each).iterations if one.reverted])
    assert answers == [answers[0]] * 4
    return answers[0]


@pytest.mark.parametrize("ticks", [0, 1])
def test_ticks_that_a_conflict_lost_revert_nothing(project, ticks):
    project.commit({"tasks.md": checklist(4)})
    squash(project, checklist(4).replace("[ ]", "[x]", ticks))
    assert reverted(project) == []


def test_a_revert_with_its_own_message_is_seen(project):
    project.git("merge", "-q", "night")
    undo(project, "HEAD", "-m", "Back out the export, it broke staging")
    assert reverted(project) == ["T-3"]


def test_reopening_a_task_beside_other_work_reverts_nothing(project):
    project.git("merge", "-q", "night")
    reopened = project.read("tasks.md").replace("[x] T-3", "[ ] T-3")
    project.commit({"tasks.md": reopened, "other.txt": "x\n"}, "Needs more work")
    assert reverted(project) == []


@pytest.mark.parametrize("command", [HONEST, f'echo "$GITAUDIT_TASK" >> one.txt; {DONE}'])
def test_a_revert_before_a_squash_is_seen_whatever_files_tasks_share(tmp_path, command):
    project = night(tmp_path, command)
    project.git("switch", "-q", "night")
    undo(project, "HEAD")
    project.git("switch", "-q", "main")
    squash(project)
    assert reverted(project) == ["T-3"]


def test_a_revert_before_a_squash_is_seen_though_main_changed_the_list(project):
    project.git("switch", "-q", "night")
    undo(project, "HEAD")
    project.git("switch", "-q", "main")
    project.commit({"tasks.md": checklist(4)})
    squash(project, checklist(4).replace("[ ]", "[x]", 2))
    assert reverted(project) == ["T-3"]


def test_a_new_list_that_reuses_the_ids_inherits_nothing_from_a_later_squash(project):
    sprint = "# Tasks\n\n- [ ] T-1: Export invoices\n- [ ] T-2: Send reminders\n"
    project.commit({"tasks.md": sprint})
    squash(project, sprint)
    assert reverted(project) == []
    listed = project.json("tasks")["tasks"]
    assert [(task["state"], task["attempts"]) for task in listed] == [("open", 0)] * 2


def test_reverting_part_of_a_squash_spares_the_rest(project):
    squash(project)
    project.git("revert", "-n", "HEAD")
    project.git("checkout", "HEAD", "--", "log.md", "T-1.txt", "T-3.txt")
    project.write({"tasks.md": checklist(3).replace("[ ]", "[x]").replace("[x] T-2", "[ ] T-2")})
    project.git("commit", "-qa", "--no-edit")
    assert reverted(project) == ["T-2"]


def test_a_night_that_is_squashed_again_after_its_revert_stands(project):
    squash(project)
    undo(project, "HEAD")
    assert reverted(project) == ["T-1", "T-2", "T-3"]
    squash(project)
    assert reverted(project) == []


def test_a_teammates_revert_on_the_pushed_night_is_seen(project, tmp_path):
    host = Project.init(tmp_path / "host", "--bare")
    project.git("remote", "add", "origin", host.path)
    project.git("push", "-q", "origin", "main", "night")
    project.git("switch", "-q", "--detach", "night")
    undo(project, "HEAD")
    project.git("push", "-q", "origin", "HEAD:night")
    project.git("switch", "-q", "main")
    assert [each.record.task for each in report_of(project).iterations if each.reverted] == ["T-3"]
