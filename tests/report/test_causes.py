"""The reader sees one item for each cause, and JSON keeps every finding."""

from gitaudit.record import Stop
from gitaudit.views.report import summary
from gitaudit.views.report.markdown import markdown_lines
from tests.support.nights import COMPLETE, Night
from tests.support.reports import kinds, report_of, screen


def items(report):
    return [
        (lead.kind, lead.task, sorted(item.kind for item in also))
        for lead, also in summary.attention(report)
    ]


def struggle(night, task, **facts):
    for seconds in (600, 1200, 2400):
        last = facts if seconds == 2400 else {}
        steps = {"Debugging": seconds}
        night.iteration(task, "failed", duration=seconds, steps=steps, reason="red", **last)


def test_a_failing_task_is_one_item_however_many_runs_it_ended(clone):
    with Night(clone) as night:
        for _ in range(2):
            night.new_run()
            struggle(night, "T-1", stop=Stop("kept failing", 2))
    report = report_of(clone, everything=True)
    symptoms = ["debugging", "debugging", "slowing", "slowing", "stopped", "stopped"]
    assert items(report) == [("repeated-attempts", "T-1", symptoms)]
    assert len(report.findings) == 7
    short, whole = screen(report, 200), screen(report, 200, full=True)
    assert "1 thing needs you" in short and "and 3 more; --verbose" in short
    for text in (whole, "\n".join(markdown_lines(report))):
        assert [item for item in report.findings if item.message not in text] == []


def test_other_tasks_lists_and_a_runs_own_end_are_other_causes(clone):
    with Night(clone) as night:
        for task_list in ("a.md", "b.md"):
            night.new_run()
            for _ in range(3):
                night.iteration("T-1", "failed", source=task_list)
            night.iteration("T-2", "blocked", source=task_list, stop=Stop("dollar cap", 2))
    report = report_of(clone, everything=True)
    assert [(kind, also) for kind, _, also in items(report)] == [
        (kind, []) for kind in ("blocked", "limit", "repeated-attempts") for _ in range(2)
    ]


def test_a_forged_run_is_one_item_and_hides_nothing_about_a_true_one(clone):
    with Night(clone) as night:
        night.iteration("T-1", "decide", reason="which?", stop=Stop("decide", 1))
        night.new_run()
        night.iteration("T-1", by="agent/stranger", iteration=3, checks=None, files={})
        night.iteration("T-2", by="agent/stranger")
    report = report_of(clone, everything=True)
    (question, _, nothing), (forgery, _, symptoms) = items(report)
    assert (question, nothing, forgery) == ("decide", [], "unknown-signer")
    assert {"unknown-signer", "no-end", "missing-iteration"} <= set(symptoms)


def test_a_commit_that_breaks_two_rules_is_one_item_and_two_commits_are_two(clone):
    with Night(clone) as night:
        night.iteration("T-1", stop=COMPLETE)
        night.commit({"log.md": "Nothing happened.\n"}, by=None)
        night.commit({"a.txt": "a"}, by=None)
    report = report_of(clone, everything=True)
    assert sorted(kinds(report)) == ["unsigned", "unsigned", "violation"]
    assert items(report) == [("unsigned", None, ["violation"]), ("unsigned", None, [])]
