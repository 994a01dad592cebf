from gitaudit.record import CheckRun
from tests.support.loops import NO_SANDBOX, Project, costing

NEEDS_WORK = "test -e T-1.txt &&\n  true"


def test_the_record_names_the_checks_that_ran_and_those_that_did_not(tmp_path):
    project = Project.create(tmp_path / "p", 1, f'checks = ["true", "false"]\n{NO_SANDBOX}')
    project.loop(costing(1, session_id="s-1"), agent="claude", checks=("true", NEEDS_WORK))
    [record] = project.records()
    added = CheckRun(NEEDS_WORK, passed=True, committed=False, failed_before=True)
    assert record.check_runs == (CheckRun("true", passed=True), added)
    assert (record.skipped_checks, record.session) == (("false",), "s-1")
    assert record.change and project.start.startswith(record.parent)


def test_a_secret_in_a_command_is_masked(tmp_path):
    token = "ghp_" + "aB3dE5" * 6
    project = Project.create(tmp_path / "p", 1)
    project.loop(checks=(f"TOKEN={token} false",), attempts=1, code=None)
    [check] = project.records()[0].check_runs
    assert check.command.endswith(" false") and not check.passed
    assert token not in project.git("log", "-p")
