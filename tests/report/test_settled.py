"""What the report raises about a run's end, and what settles that."""

import pytest

from gitaudit.record import Stop
from gitaudit.runs.stopping import Interrupts
from tests.support.loops import DECIDE, HONEST, NO_SANDBOX, Project, notices
from tests.support.nights import Night
from tests.support.reports import kinds, report_of

CHECKED = f'checks = ["true"]\n{NO_SANDBOX}'


def project_with(tmp_path, tasks):
    return Project.create(tmp_path / "app", loop=CHECKED, files={"tasks.md": tasks})


def test_a_question_is_settled_by_rewording_its_task_and_not_by_removing_it(tmp_path):
    project = project_with(tmp_path, "- [ ] Take payment\n- [ ] Add a cart\n")
    project.loop(DECIDE, code=3)
    project.commit({"tasks.md": "- [ ] Add a cart\n"})
    [question] = report_of(project).findings
    assert question.evidence == "It is no longer in tasks.md."
    project.run(*question.command.split())
    project.commit({"tasks.md": "- [ ] Take payment with Stripe\n- [ ] Add a cart\n"})
    assert report_of(project).all_clear


@pytest.mark.parametrize("mark", ["x", " ", "-"])
def test_a_task_that_the_list_blocks_is_one_finding_until_its_mark_changes(tmp_path, mark):
    tasks = "- [ ] A-1: Cart\n- [!] A-2: Buy a domain\n"
    project = project_with(tmp_path, tasks)
    events = project.loop(HONEST, code=2)
    assert "1 task to do in tasks.md\n  A-1  Cart\n  Blocked in the list: A-2" in notices(events)
    report = report_of(project)
    assert (kinds(report), report.outside) == (["stopped"], [])
    project.commit({"tasks.md": project.read("tasks.md").replace("!", mark)})
    assert report_of(project).all_clear


def test_a_run_that_kept_failing_is_settled_by_dropping_its_task(tmp_path):
    project = project_with(tmp_path, "- [ ] A-1: Cart\n")
    project.loop("exit 1", code=5)
    assert "stopped" in kinds(report_of(project))
    project.gitaudit("review", "--drop", "A-1")
    assert report_of(project).all_clear


@pytest.mark.parametrize(
    "signal, status, stop, expected",
    [
        ("SIGTERM", "interrupted", "interrupted", ["stopped"]),
        ("SIGHUP", "interrupted", "interrupted", ["stopped"]),
        ("Ctrl-C", "interrupted", "interrupted", []),
        (None, "interrupted", "stopped", []),
        (None, "limit", "stopped", []),
    ],
)
def test_only_the_users_own_stop_needs_nobody(clone, tmp_path, signal, status, stop, expected):
    interrupts = Interrupts(tmp_path)
    interrupts.signal = signal
    with Night(clone) as night:
        night.new_run()
        night.iteration("A-1", status, reason=interrupts.cause, stop=Stop(stop, 2))
    assert kinds(report_of(clone)) == expected
