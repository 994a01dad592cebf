import json

from gitaudit.record import Stop
from gitaudit.report.build import look_up
from gitaudit.views.explorer.core.model import runs_of
from gitaudit.views.report.data import json_pieces
from gitaudit.views.report.html import render_report
from gitaudit.views.report.markdown import markdown_lines
from gitaudit.views.report.summary import causes
from tests.support.loops import checklist
from tests.support.nights import COMPLETE, MAINTAINER, Night
from tests.support.reports import DAY, kinds, report_of, screen
from tests.support.repos import Clone

LIST = {"source": "tasks.md"}


def views(report):
    return [screen(report, 200), "\n".join(markdown_lines(report)), render_report(report)]


def test_a_question_or_a_blocker_outside_the_window_withholds_every_all_clear(clone, tmp_path):
    with Night(clone, hours_ago=50) as night:
        night.commit({"tasks.md": checklist(3)})
        night.iteration("T-1", "decide", reason="Which card?", **LIST)
        night.iteration("T-2", "blocked", reason="No key", stop=Stop("decide", 3), **LIST)
        night.clock += 2 * DAY
        night.new_run()
        night.iteration("T-3", stop=Stop("stopped", 2), **LIST)
    clone.git("clone", "--bare", ".", tmp_path / "bare.git")
    for report in (report_of(clone, since="24h"), report_of(Clone(tmp_path / "bare.git"), last=1)):
        assert not report.findings and not report.all_clear
        assert [(item.kind, item.task) for item in report.outside] == [
            ("decide", "T-1"),
            ("blocked", "T-2"),
        ]
    for text in views(report):
        assert "2 things outside this window need you" in text and "T-1 asks: Which card?" in text
        assert "Nothing needs you" not in text
    document = json.loads("".join(json_pieces(report)))
    assert (document["all_clear"], len(document["attention_outside"])) == (False, 2)
    clone.gitaudit("report", "--strict")
    whole = report_of(clone)
    assert kinds(whole) == ["decide", "blocked"] and not whole.outside

    with night:
        night.new_run()
        night.iteration("T-1", stop=Stop("stopped", 1), **LIST)
    assert [item.task for item in report_of(clone, last=1).outside] == ["T-2"]
    with night:
        night.commit({"tasks.md": "- [ ] T-1: Plan another thing\n- [ ] T-2: Build that one\n"})
    assert report_of(clone, last=1).all_clear


def test_a_run_is_raised_for_later_edits_to_its_own_entries_alone(clone):
    with Night(clone) as night:
        first = night.run
        night.iteration("A", title="Honest words", stop=COMPLETE)
        night.clock += 600
        second = night.new_run()
        night.iteration("B", stop=COMPLETE)
    with night:
        doctored = (clone.path / "log.md").read_text().replace("Honest words", "Other words")
        edit = night.commit({"log.md": doctored}, seconds=600)
    report = report_of(clone, run=first)
    assert {(item.kind, item.commit) for item in report.findings} == {("violation", edit)}
    assert not any("no rule was broken" in text for text in views(report))
    assert report_of(clone, run=second).all_clear
    assert [item.edited for item in report_of(clone, task="A").findings] == [(f"{first}/1",)]
    assert report_of(clone, task="B").findings == []
    for address, raised in {"A": ["violation"], f"{first}/1": ["violation"], "B": []}.items():
        assert kinds(look_up(clone.open(), address).report) == raised
    whole = report_of(clone)
    assert [data.id for data in runs_of(whole).values() if data.findings] == [first]
    assert [len(causes(whole, run)) for run in (first, second)] == [1, 0]
    with night:
        waiver = f"Waive\n\nGitaudit-Waive: {edit} log-append-only\nGitaudit-Waive-Reason: A typo\n"
        night.commit(None, waiver, by=MAINTAINER)
    assert kinds(report_of(clone, run=first)) == ["waiver"]
