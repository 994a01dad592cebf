from gitaudit.record import CheckRun
from tests.support.loops import NO_SANDBOX, Project, costing
from tests.support.reports import report_of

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


def test_show_and_the_report_say_which_checks_ran(tmp_path):
    project = Project.create(tmp_path / "p", 1, f'checks = ["false"]\n{NO_SANDBOX}')
    project.loop(checks=("test -e T-1.txt",))
    clone = project.clone_to(tmp_path / "clone")
    shown = clone.gitaudit("show", "HEAD").stdout
    assert "passed (not in loop.toml) (failed before the run): test -e T-1.txt" in shown
    assert "not run, though loop.toml names it: false" in shown
    report = report_of(clone)
    [finding] = report.findings
    assert (finding.kind, finding.task) == ("no-checks", "T-1") and "`false`" in finding.evidence
    assert any("already failed" in note for note in report.sources[0].notes)
