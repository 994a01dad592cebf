from gitaudit.history.standings import read_standings
from gitaudit.record import Stop
from gitaudit.report.titles import with_titles
from gitaudit.views.runs import about
from tests.support.loops import checklist
from tests.support.nights import Night
from tests.support.reports import report_of


def test_a_night_counts_once_whatever_was_branched_from_it(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": checklist(2)})
        night.switch("gitaudit/main")
        night.iteration("T-1", "blocked", source="tasks.md")
        night.switch("gitaudit/main-2")
        night.iteration("T-2", "decide", source="tasks.md")
        night.switch("mine")
        night.commit({"notes": "mine"})
        night.switch("main")
    standings = read_standings(clone.open(), "tasks.md")
    assert [standings.of(task) for task in standings.tasks.tasks] == ["blocked", "decide"]
    assert [len(past.attempts) for past in standings.history.values()] == [1, 1]
    clone.git("update-ref", "refs/remotes/origin/gitaudit/20260314-0215", "gitaudit/main-2")
    clone.git("branch", "-D", "gitaudit/main", "gitaudit/main-2", "mine")
    assert list(read_standings(clone.open(), "tasks.md").held_up) == ["T-1", "T-2"]


def test_a_task_that_a_person_ticked_asks_nothing_in_any_view(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": checklist(2)})
        night.iteration("T-1", "decide", source="tasks.md")
        night.iteration("T-2", "blocked", source="tasks.md", stop=Stop("blocked", 2))
        night.commit({"tasks.md": checklist(2).replace("[ ]", "[x]", 1)})
    assert list(read_standings(clone.open(), "tasks.md").held_up) == ["T-2"]
    assert [item.task for item in report_of(clone).findings] == ["T-2"]
    with night:
        night.commit({"tasks.md": "- [x] T-1: Plan another thing\n- [x] T-2: Ship that one\n"})
    assert [item.task for item in report_of(clone).findings] == ["T-1", "T-2"]


def test_a_run_names_the_tasks_that_it_did_not_finish(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": "- [ ] T-1: Parse\n- [ ] T-2: Export\n"})
        night.iteration("T-1", title="Parse", source="tasks.md")
        night.iteration("T-2", "failed", source="tasks.md")
        night.commit({"tasks.md": "- [ ] T-2: Another list\n"})
    [run] = with_titles(report_of(clone)).runs
    assert about(run) == "T-1 Parse, T-2 Export"
