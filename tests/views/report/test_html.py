from pathlib import Path

from gitaudit.runs import folders
from gitaudit.views.report import charts, html
from tests.support.nights import COMPLETE, Night
from tests.support.reports import report_of


def leave_screenshot(night, name):
    folder = folders.create_iteration(night.clone.open().common_dir, night.run, night.number)
    Path(folder, folders.SCREENSHOTS, name).write_bytes(b"0123456789")


def test_a_screenshot_stands_with_its_task_and_says_if_its_work_did_not_land(clone, monkeypatch):
    with Night(clone) as night:
        for task, status, name in [
            ("US-01", "done", "oldest.png"),
            ("US-02", "failed", "broken.png"),
            ("US-02", "done", "mended.jpg"),
        ]:
            night.iteration(task, status)
            leave_screenshot(night, name)
        night.iteration("US-03", stop=COMPLETE)
    monkeypatch.setattr(html, "MAX_SCREENSHOT_BYTES", 20)
    _, first, second, third = html.render_report(report_of(clone)).split('<details class="task"')
    assert "oldest.png did not fit" in first and "<img" not in first + third
    _, broken, mended = second.split("<img ")
    assert 'alt="broken.png"' in broken and "iteration 2 did not land" in broken
    assert mended.startswith('src="data:image/jpeg;base64,') and "did not land" not in mended


def test_a_removed_sql_comment_is_marked_as_a_removed_line(clone):
    with Night(clone) as night:
        night.iteration("US-01", files={"q.sql": "-- a/b\nselect 1;\n"})
        night.iteration("US-02", files={"q.sql": "select 1;\n"}, stop=COMPLETE)
    page = html.render_report(report_of(clone))
    assert '<span class="file">--- a/q.sql</span>' in page
    assert '<span class="removed">--- a/b</span>' in page


def test_iterations_that_began_in_one_second_do_not_hide_each_other(clone):
    with Night(clone) as night:
        started = night.clock
        for task in ("US-01", "US-02", "US-03", "US-04"):
            night.iteration(task, started=started, duration=0.2)
    [(_, blocks)] = charts.timeline(report_of(clone).runs).lanes
    assert [(round(block.left), round(block.width)) for block in blocks] == [
        (left, 25) for left in (0, 25, 50, 75)
    ]
