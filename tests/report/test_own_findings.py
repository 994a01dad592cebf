import csv
import io

from gitaudit.record import CheckRun, Checks, Cost
from gitaudit.views.report.data import report_csv
from tests.support.nights import COMPLETE, Night
from tests.support.reports import report_of


def test_an_auditor_s_row_has_its_own_checks_sandbox_and_findings(clone):
    ran = (CheckRun("make test", True), CheckRun("=lint", True))
    with Night(clone) as night:
        night.iteration("A", checks=Checks(2, 2), check_runs=ran, sandbox="bubblewrap")
        night.iteration("B", checks=None)
        night.iteration("C", checks=None, cost=Cost(40))
        night.iteration("D", check_runs=ran[:1], skipped_checks=("make lint",))
        night.iteration("E", stop=COMPLETE)
    rows = list(csv.DictReader(io.StringIO(report_csv(report_of(clone)))))
    assert [row["findings"] for row in rows] == [
        "",
        "no-checks",
        "no-checks cost-outlier",
        "no-checks",
        "",
    ]
    columns = ("checks_passed", "checks_total", "check_commands", "sandbox", "reverted")
    assert [rows[0][column] for column in columns] == [
        *("2", "2", "passed: make test · passed: =lint"),
        *("bubblewrap", "False"),
    ]
